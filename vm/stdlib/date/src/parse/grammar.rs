//! The formats that `strtotime()` knows. The longest match wins, and then the first listed.

use super::cursor::{ORDINALS, ROMAN_MONTHS};
use crate::calendar::{MONTHS, WEEKDAYS};
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::syntax;
use regex_automata::{Anchored, Input, MatchKind};
use std::cell::RefCell;
use std::sync::LazyLock;

#[derive(Clone, Copy)]
pub enum Format {
    /// Midnight, so many days away.
    Day(i64),
    Noon,
    Timestamp,
    MonthEdge,
    /// A quarter of an hour after or before.
    BackOrFront,
    WeekdayOfMonth,
    /// The parts to read in turn, by the letters of `free_form::read_part`.
    Parts(&'static str),
    /// A time, or else a year.
    FourDigits,
    Ago,
    Weekday,
    Week,
    RelativeInWords,
    RelativeInDigits,
    Nothing,
}

use Format::*;

/// A `<name>` stands for one of the [`terms`]. The text ends in a zero byte.
const FORMATS: &[(&str, Format)] = &[
    ("(?i:yesterday)", Day(-1)),
    ("(?i:now)", Nothing),
    ("(?i:noon)", Noon),
    ("(?i:midnight|today)", Day(0)),
    ("(?i:tomorrow)", Day(1)),
    (r"@-?\d+(?:\.\d{0,6})?", Timestamp),
    ("(?i:(?:first|last) day of)", MonthEdge),
    ("(?i:(?:back|front) of )<H>(?:<_>?<am>)?", BackOrFront),
    ("(?:<ordinal>|<next>)<_><dayname><_>(?i:of)", WeekdayOfMonth),
    ("<h>(?:[:.]<ii>|[:.]<i>[:.]<ss>)?<_>?<am>", Parts("Tca")),
    (r"<h>:<ii>:<ss>[:.]\d+<am>", Parts("Tca")),
    (r"[tT]<H>|[tT]?<H>[:.]<i>(?:[:.]<s>(?:\.\d+)?)?", Parts("Tc")),
    ("[tT]?<HH><ii>", FourDigits),
    ("[tT]?<HH><ii><ss>", Parts("THis")),
    ("<m>/<d>(?:/<y>)?", Parts("Dmdo")),
    ("[+-]?<Y>-<mm>-<dd>|<Y>/<mm>/<dd>/?|<Y>/<m>/<d>", Parts("DYmd")),
    (r"\d\d-<mm>-<dd>", Parts("Dymd")),
    (r"[+-]\d{5,19}-<mm>-<dd>", Parts("DXmd")),
    ("<Y>-<m>", Parts("Dym1")),
    ("<y>-<m>-<d>", Parts("Dymd")),
    (r"<d>[ \t.-]*<month>[ .-]*<y>", Parts("DdMy")),
    (r"<d>[.\t-]<m>[.-]<Y>", Parts("Ddmy")),
    (r"<d>[.\t]<m>\.\d\d", Parts("Ddmy")),
    (r"<month>[ .\t-]*<Y>", Parts("DMy1")),
    (r"<Y>[ .\t-]*<month>", Parts("DyM1")),
    (r"<month>[ .\t-]*<d>[,.stndrh\t ]+<y>|<yearless>", Parts("DMdy")),
    (r"<d>[ .\t-]*<month>", Parts("DdM")),
    ("<Y><mm><dd>", Parts("DYmd")),
    (
        r"<Y><mm><dd>(?:T<H>:<ii>:<ss>|[tT]<H><ii><ss>)|<Y>-<mm>-<dd>T<HH>:<ii>:<ss>\.\d+<offset>?|<Y>-<m>-<d>T<H>:<i>:<s>|<Y>:<mm>:<dd> <HH>:<ii>:<ss>",
        Parts("TDYmdHisfz"),
    ),
    (r"<Y>[.-]?(?:00[1-9]|0[1-9]\d|[12]\d\d|3[0-5]\d|36[0-6])", Parts("Dyj")),
    (r"<Y>-?W(?:0[1-9]|[1-4]\d|5[0-3])(?:-?[0-7])?", Parts("DYW")),
    ("<mon>-<dd>-<y>", Parts("DMdy")),
    ("<y>-<mon>-<dd>", Parts("DyMd")),
    ("<d>/<mon>/<Y>:<HH>:<ii>:<ss><_><offset>", Parts("TDdMYHisz")),
    ("<Y>", Parts("Y")),
    ("(?i:ago)", Ago),
    ("<dayname>|(?i:weekdays?)", Weekday),
    ("<next><_>(?i:week)", Week),
    ("(?:<ordinal>|<next>)<_><unit>", RelativeInWords),
    ("<monthname>|<mon>", Parts("DM")),
    ("<offset>|<zone>", Parts("Zz")),
    ("<yearless><h>(?:[:.]<ii>|[:.]<i>[:.]<ss>)<_>?<am>", Parts("DMdTca")),
    ("<yearless>[tT]?<H>[:.]<i>(?:[:.]<s>|[:.]<ss><_>?(?:<offset>|<zone>))?", Parts("DMdTcz")),
    (r"[+-]*[ \t]*\d{1,13}<_>?(?:<unit>|(?i:week))", RelativeInDigits),
    (r"[\x00\n.,]|<_>", Nothing),
];

/// Each may use those after it.
fn terms() -> Vec<(&'static str, String)> {
    let short = |names: &[&str]| names.iter().map(|name| &name[..3]).collect::<Vec<_>>().join("|");
    let units =
        "msec|millisecond|\\xc2\\xb5sec|microsecond|usec|sec|second|min|minute|hour|day|forth?night|month|year|weekday";
    let plain = [
        ("yearless", r"<month>[ .\t-]*<d>(?:[,.stndrh\t ]+|\x00)"),
        ("offset", "(?:GMT)?[+-](?:<H>(?::?<i>)?|<HH><ii><ss>|<HH>:<ii>:<ss>)"),
        ("zone", r"\(?[A-Za-z]{1,6}\)?|[A-Z][a-z]+(?:[_/-][A-Za-z]+)+"),
        ("next", "(?i:next|last|previous|this)"),
        ("am", r"[AaPp]\.?[Mm]\.?[\x00\t ]"),
        ("_", r"[ \t]+|(?:\xc2\xa0)+|(?:\xe2\x80\xaf)+"),
        ("H", r"[01]?\d|2[0-4]"),
        ("HH", r"[01]\d|2[0-4]"),
        ("h", "0?[1-9]|1[0-2]"),
        ("s", "<i>|60"),
        ("ss", "<ii>|60"),
        ("i", r"[0-5]?\d"),
        ("ii", r"[0-5]\d"),
        ("y", r"\d{1,4}"),
        ("Y", r"\d{4}"),
        ("m", r"0?\d|1[0-2]"),
        ("mm", r"0\d|1[0-2]"),
        ("d", r"(?:[0-2]?\d|3[01])(?:st|nd|rd|th)?"),
        ("dd", r"[0-2]\d|3[01]"),
    ];
    let listed = [
        ("unit", format!(r"(?i:ms|\xc2\xb5s|(?:{units})s?|weeks)|<dayname>")),
        ("dayname", format!("(?i:(?:{})s?|{})", WEEKDAYS.join("|"), short(&WEEKDAYS))),
        ("month", format!("<monthname>|<mon>|{}", ROMAN_MONTHS.join("|"))),
        ("monthname", format!("(?i:{})", MONTHS.join("|"))),
        ("mon", format!("(?i:{}|sept)", short(&MONTHS))),
        ("ordinal", format!("(?i:{}|eight)", ORDINALS.join("|"))),
    ];
    plain.into_iter().map(|(name, pattern)| (name, pattern.into())).chain(listed).collect()
}

static AUTOMATON: LazyLock<DFA> = LazyLock::new(|| {
    let terms = terms();
    let expand = |(pattern, _): &(&str, Format)| {
        terms.iter().fold(pattern.to_string(), |pattern, (name, term)| {
            pattern.replace(&format!("<{name}>"), &format!("(?:{term})"))
        })
    };
    DFA::builder()
        .configure(DFA::config().match_kind(MatchKind::All))
        .syntax(syntax::Config::new().unicode(false).utf8(false))
        .thompson(thompson::Config::new().utf8(false))
        .build_many(&FORMATS.iter().map(expand).collect::<Vec<_>>())
        .expect("the formats are valid patterns")
});

/// The format that the text starts in, and the length of that part.
pub fn longest_match(text: &[u8]) -> Option<(Format, usize)> {
    thread_local!(static STATES: RefCell<Cache> = RefCell::new(AUTOMATON.create_cache()));
    let found =
        STATES.with_borrow_mut(|states| AUTOMATON.try_search_fwd(states, &Input::new(text).anchored(Anchored::Yes)));
    found.ok()?.map(|found| (FORMATS[found.pattern().as_usize()].1, found.offset()))
}
