//! Stepping through the matches of a pattern in a subject.

use crate::engine::Subject;
use crate::pattern::{Pattern, State};
use crate::*;
use pcre2_sys::*;
use std::ops::Range;

/// Shorter subjects are checked for UTF-8 every time.
const LONG_SUBJECT: usize = 128;

pub struct Search<'a> {
    state: &'a State,
    pub pattern: &'a Pattern,
    subject: Subject,
    start: usize,
    /// The last match, and the number of its groups. Their own offsets last only until PHP runs.
    whole: Range<usize>,
    count: usize,
    /// Matching stopped on an error, which is now the last error.
    pub has_failed: bool,
}

impl<'a> Search<'a> {
    #[inline(always)]
    pub fn new(state: &'a State, pattern: &'a Pattern, text: &Str, start: usize) -> Self {
        let subject = match (pattern.regex.is_utf, text.len()) {
            (false, _) => Subject::unchecked(text),
            (true, ..LONG_SUBJECT) => Subject::checked(text),
            (true, _) => {
                let mut last = state.last_checked.borrow_mut();
                last.take_if(|subject| !subject.text.is(text));
                last.get_or_insert_with(|| Subject::checked(text)).clone()
            }
        };
        Self { state, pattern, subject, start, whole: 0..0, count: 0, has_failed: false }
    }

    #[inline(always)]
    fn exec(&mut self, nonempty_here: bool) -> bool {
        let result = self.pattern.regex.exec(&self.state.context, &self.subject, self.start, nonempty_here);
        let [start, end] = self.pattern.regex.offsets(0);
        (self.whole, self.count) = (start..end, result.unwrap_or(0));
        let error = match result {
            Ok(_) if self.start <= end && start <= end => return true,
            Err(PCRE2_ERROR_NOMATCH) => return false,
            Err(PCRE2_ERROR_MATCHLIMIT) => PREG_BACKTRACK_LIMIT_ERROR,
            Err(PCRE2_ERROR_DEPTHLIMIT) => PREG_RECURSION_LIMIT_ERROR,
            Err(PCRE2_ERROR_BADUTFOFFSET) => PREG_BAD_UTF8_OFFSET_ERROR,
            Err(PCRE2_ERROR_JIT_STACKLIMIT) => PREG_JIT_STACKLIMIT_ERROR,
            Err(PCRE2_ERROR_UTF8_ERR21..=PCRE2_ERROR_UTF8_ERR1) => PREG_BAD_UTF8_ERROR,
            _ => PREG_INTERNAL_ERROR,
        };
        self.state.last_error.set(error);
        self.has_failed = true;
        false
    }

    /// Finds the next match. After an empty one it tries for a longer one there, and then moves one character on.
    #[inline(always)]
    pub fn advance(&mut self) -> bool {
        if self.count > 0 {
            let Range { start, end } = self.whole;
            self.start = end;
            if start == end {
                if self.exec(true) {
                    return true;
                }
                let Some(rest) = self.subject.text.get(end + 1..).filter(|_| !self.has_failed) else { return false };
                self.start +=
                    1 + rest.iter().take_while(|&byte| self.pattern.regex.is_utf && byte & 0xc0 == 0x80).count();
            }
        }
        self.exec(false)
    }

    #[inline]
    pub fn whole(&self) -> Range<usize> {
        self.whole.clone()
    }

    /// The groups up to the last that took part.
    #[inline]
    pub fn count(&self) -> usize {
        self.count
    }

    #[inline]
    pub fn span(&self, group: usize) -> Option<Range<usize>> {
        let [start, end] = (group < self.count).then(|| self.pattern.regex.offsets(group))?;
        (start != PCRE2_UNSET).then(|| start..end.max(start))
    }

    /// A group as the `PREG_OFFSET_CAPTURE` and `PREG_UNMATCHED_AS_NULL` flags want it.
    #[inline(always)]
    pub fn capture(&self, group: usize, flags: i64) -> Value {
        let (text, offset) = match self.span(group) {
            Some(span) => (self.subject.text.slice(span.clone()).into(), span.start as i64),
            None if flags & PREG_UNMATCHED_AS_NULL != 0 => (Value::NULL, -1),
            None => (Str::default().into(), -1),
        };
        if flags & PREG_OFFSET_CAPTURE == 0 { text } else { Array::from([text, offset.into()]).into() }
    }

    #[inline]
    pub fn captures(&self, flags: i64) -> Array {
        let count = if flags & PREG_UNMATCHED_AS_NULL == 0 { self.count() } else { self.pattern.regex.groups };
        let mut captures = self.by_group((0..count).map(|group| self.capture(group, flags)));
        if let Some(mark) = self.pattern.regex.mark() {
            captures.set("MARK", mark);
        }
        captures
    }

    /// Each value under its group's name and number.
    #[inline]
    pub fn by_group(&self, values: impl ExactSizeIterator<Item = Value>) -> Array {
        if self.pattern.names.is_empty() {
            return values.collect();
        }
        let mut table = Array::map_with_capacity(2 * values.len());
        for (group, (value, name)) in values.zip(&self.pattern.names).enumerate() {
            // Of several groups with one name, one that took no part does not replace another.
            if let Some(name) =
                name.as_ref().filter(|&name| self.span(group).is_some() || !table.contains(Key::Str(name)))
            {
                table.set(Key::Str(name), &value);
            }
            table.set(group, value);
        }
        table
    }
}
