//! Locales. Only the C locale exists, under its several names.

use hathi_runtime::prelude::*;

php_constants! {
    CHAR_MAX: i64 = 127;
    LC_CTYPE: i64 = 0;
    LC_NUMERIC: i64 = 1;
    LC_TIME: i64 = 2;
    LC_COLLATE: i64 = 3;
    LC_MONETARY: i64 = 4;
    LC_MESSAGES: i64 = 5;
    LC_ALL: i64 = 6;
}

/// The name of each category's locale, where it is not `C`.
#[derive(Default)]
struct Names([Option<Str>; LC_ALL as usize]);

impl Names {
    fn describe(names: &[Option<Str>]) -> Str {
        let name = |index: usize| names[index].clone().unwrap_or_else(|| Str::new("C"));
        if names.iter().all(|other| *other == names[0]) {
            return name(0);
        }
        let categories = ["CTYPE", "NUMERIC", "TIME", "COLLATE", "MONETARY", "MESSAGES"].iter().enumerate();
        Str::new(
            categories.map(|(index, category)| format!("LC_{category}={}", name(index))).collect::<Vec<_>>().join(";"),
        )
    }

    fn set(&mut self, category: i64, name: &[u8]) -> Option<Str> {
        let names = match category {
            LC_ALL => &mut self.0[..],
            LC_CTYPE..LC_ALL => &mut self.0[category as usize..=category as usize],
            _ => return None,
        };
        let choice = |name: &[u8]| match name {
            b"" | b"C" | b"POSIX" => Some(None),
            b"C.UTF-8" | b"C.utf8" | b"C.UTF8" | b"C.utf-8" => Some(Some(Str::new(name))),
            _ => None,
        };
        if category == LC_ALL && name.starts_with(b"LC_") {
            let parts = name.split(|&byte| byte == b';').map(|part| choice(crate::url::split_at_byte(part, b'=').1?));
            names.iter_mut().zip(parts.collect::<Option<Vec<_>>>()?).for_each(|(name, part)| *name = part);
        } else if name != b"0" {
            names.fill(choice(name)?);
        }
        Some(Self::describe(names))
    }
}

#[php("setlocale(int $category, $locales, ...$rest): string|false")]
fn setlocale(vm: &mut Vm, category: i64, choices: Arguments) -> Res {
    let is_strict = vm.caller_is_strict();
    let is_refused = |choice: &Value| match choice.view() {
        View::Object(object) => is_strict || object.class().magic.to_string.is_none(),
        View::Int(_) | View::Float(_) | View::Bool(_) => is_strict,
        view => matches!(view, View::Resource(_)),
    };
    if let Some(index) = choices.iter().position(is_refused) {
        return Err(vm.wrong_type(index + 2, "array|string|null", &choices[index]));
    }
    for choice in choices {
        for name in choice.as_array().cloned().unwrap_or_else(|| Array::from_iter([choice])).values() {
            let name = vm.to_str(&name)?;
            if name.len() >= 255 {
                vm.complain(Level::Warning, "Specified locale name is too long")?;
            } else if let Some(set) = vm.local::<Names>().set(category, &name) {
                return Ok(set.into());
            }
        }
    }
    Ok(Value::FALSE)
}

/// Declares the items of `nl_langinfo()`, with their numbers in glibc and their values.
macro_rules! locale_items {
    ($($name:ident $number:literal $text:literal)*) => {
        php_constants! { $($name: i64 = $number;)* }
        const ITEMS: &[(i64, &str)] = &[$(($name, $text)),*];
    };
}

locale_items! {
    ABDAY_1 0x20000 "Sun" ABDAY_2 0x20001 "Mon" ABDAY_3 0x20002 "Tue" ABDAY_4 0x20003 "Wed" ABDAY_5 0x20004 "Thu"
    ABDAY_6 0x20005 "Fri" ABDAY_7 0x20006 "Sat" DAY_1 0x20007 "Sunday" DAY_2 0x20008 "Monday" DAY_3 0x20009 "Tuesday"
    DAY_4 0x2000a "Wednesday" DAY_5 0x2000b "Thursday" DAY_6 0x2000c "Friday" DAY_7 0x2000d "Saturday"
    ABMON_1 0x2000e "Jan" ABMON_2 0x2000f "Feb" ABMON_3 0x20010 "Mar" ABMON_4 0x20011 "Apr" ABMON_5 0x20012 "May"
    ABMON_6 0x20013 "Jun" ABMON_7 0x20014 "Jul" ABMON_8 0x20015 "Aug" ABMON_9 0x20016 "Sep" ABMON_10 0x20017 "Oct"
    ABMON_11 0x20018 "Nov" ABMON_12 0x20019 "Dec" MON_1 0x2001a "January" MON_2 0x2001b "February"
    MON_3 0x2001c "March" MON_4 0x2001d "April" MON_5 0x2001e "May" MON_6 0x2001f "June" MON_7 0x20020 "July"
    MON_8 0x20021 "August" MON_9 0x20022 "September" MON_10 0x20023 "October" MON_11 0x20024 "November"
    MON_12 0x20025 "December" AM_STR 0x20026 "AM" PM_STR 0x20027 "PM" D_T_FMT 0x20028 "%a %b %e %H:%M:%S %Y"
    D_FMT 0x20029 "%m/%d/%y" T_FMT 0x2002a "%H:%M:%S" T_FMT_AMPM 0x2002b "%I:%M:%S %p" ERA 0x2002c ""
    ERA_D_FMT 0x2002e "" ALT_DIGITS 0x2002f "" ERA_D_T_FMT 0x20030 "" ERA_T_FMT 0x20031 "" CRNCYSTR 0x4000f "-"
    RADIXCHAR 0x10000 "." THOUSEP 0x10001 "" YESEXPR 0x50000 "^[yY]" NOEXPR 0x50001 "^[nN]"
    CODESET 14 "ANSI_X3.4-1968"
}

#[php("nl_langinfo(int $item): string|false", pure)]
fn nl_langinfo(vm: &mut Vm, item: i64) -> Res<OrFalse<&'static str>> {
    match ITEMS.iter().find(|known| known.0 == item) {
        Some((CODESET, _)) if vm.local::<Names>().0[LC_CTYPE as usize].is_some() => Ok(OrFalse(Some("UTF-8"))),
        Some(known) => Ok(OrFalse(Some(known.1))),
        None => vm.complain(Level::Warning, format_args!("Item '{item}' is not valid")).map(|()| OrFalse(None)),
    }
}

#[php("localeconv(): array", pure)]
fn localeconv() -> Array {
    let texts =
        "thousands_sep int_curr_symbol currency_symbol mon_decimal_point mon_thousands_sep positive_sign negative_sign";
    let numbers =
        "int_frac_digits frac_digits p_cs_precedes p_sep_by_space n_cs_precedes n_sep_by_space p_sign_posn n_sign_posn";
    let groups: [(&str, Value); 4] = [
        ("decimal_point", ".".into()),
        (texts, "".into()),
        (numbers, CHAR_MAX.into()),
        ("grouping mon_grouping", Array::new().into()),
    ];
    Array::from_pairs(groups.iter().flat_map(|(keys, value)| keys.split(' ').map(move |key| (key, value))))
}
