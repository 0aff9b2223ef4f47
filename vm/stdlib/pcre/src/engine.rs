//! A safe face on PCRE2. Nothing here is a PHP value, so it may outlive a request.
#![allow(unsafe_code)]

use hathi_runtime::Interrupter;
use pcre2_sys::*;
use std::cell::{Cell, OnceCell, RefCell};
use std::ffi::{CStr, c_int, c_void};
use std::ptr::null_mut;

const JIT_STACK: (usize, usize) = (32 << 10, 192 << 10);

/// About as many bytes as a match can look at in a second.
const UNWATCHED_WORK: usize = 3_000_000_000;
const CALLOUTS_PER_CHECK: u32 = 32;

unsafe extern "C" {
    /// `pcre2-sys` builds it, but has no binding.
    fn pcre2_set_callout_8(
        context: *mut pcre2_match_context_8,
        callout: Option<unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int>,
        data: *mut c_void,
    ) -> c_int;
}

/// What a callout needs to end a match whose request must stop.
struct Watch<'a> {
    request: &'a Interrupter,
    callouts: u32,
}

unsafe extern "C" fn check_watch(_: *mut c_void, watch: *mut c_void) -> c_int {
    // SAFETY: `exec_watched` passes its own `Watch`, and takes the callout back before that is gone.
    let watch = unsafe { &mut *watch.cast::<Watch>() };
    watch.callouts = watch.callouts.wrapping_add(1);
    if watch.callouts.is_multiple_of(CALLOUTS_PER_CHECK) && watch.request.is_stopping() {
        PCRE2_ERROR_CALLOUT
    } else {
        0
    }
}

/// The limits and the JIT stack of a VM's matches.
pub struct Context {
    raw: *mut pcre2_match_context_8,
    stack: *mut pcre2_jit_stack_8,
    backtrack_limit: Cell<u32>,
    /// The request, if no match may keep it from stopping.
    pub supervised: RefCell<Option<Interrupter>>,
}

impl Default for Context {
    fn default() -> Self {
        // SAFETY: these take no pointer but the two just made, and the context is checked.
        unsafe {
            let raw = pcre2_match_context_create_8(null_mut());
            assert!(!raw.is_null(), "out of memory");
            let stack = pcre2_jit_stack_create_8(JIT_STACK.0, JIT_STACK.1, null_mut());
            pcre2_jit_stack_assign_8(raw, None, stack.cast());
            Self { raw, stack, backtrack_limit: u32::MAX.into(), supervised: None.into() }
        }
    }
}

impl Context {
    pub fn set_backtrack_limit(&self, limit: u32) {
        self.backtrack_limit.set(limit);
        self.limit_steps(limit);
    }

    fn limit_steps(&self, limit: u32) {
        // SAFETY: the context is live.
        unsafe { pcre2_set_match_limit_8(self.raw, limit) };
    }

    pub fn set_recursion_limit(&self, limit: u32) {
        // SAFETY: the context is live.
        unsafe { pcre2_set_depth_limit_8(self.raw, limit) };
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: we own both.
        unsafe {
            pcre2_match_context_free_8(self.raw);
            pcre2_jit_stack_free_8(self.stack);
        }
    }
}

/// A text to search. It can claim to be UTF-8 only by having been checked.
#[derive(Clone)]
pub struct Subject {
    pub(crate) text: hathi_runtime::Str,
    is_utf8: bool,
}

impl Subject {
    #[inline]
    pub fn unchecked(text: &hathi_runtime::Str) -> Self {
        Self { text: text.clone(), is_utf8: false }
    }

    pub fn checked(text: &hathi_runtime::Str) -> Self {
        Self { text: text.clone(), is_utf8: text.is_ascii() || str::from_utf8(text).is_ok() }
    }
}

pub struct Regex {
    code: *mut pcre2_code_8,
    /// Reused by every match.
    data: *mut pcre2_match_data_8,
    /// The offsets inside `data`.
    found: *const usize,
    has_jit: bool,
    has_verbs: bool,
    is_anchored: bool,
    /// The pattern and its two sets of options.
    source: (Box<[u8]>, u32, u32),
    /// The same with a callout before every item, made when a supervised match may take long.
    watched: OnceCell<Option<Box<Regex>>>,
    pub is_utf: bool,
    /// With the whole match.
    pub groups: usize,
}

impl Regex {
    /// An error has PCRE2's message and an offset into the pattern.
    pub fn new(pattern: &[u8], options: u32, extra_options: u32, wants_jit: bool) -> Result<Self, (String, usize)> {
        let (mut error, mut offset) = (0, 0);
        // SAFETY: the pointers are to live slices and locals, and each result is checked before it is used.
        unsafe {
            let context = pcre2_compile_context_create_8(null_mut());
            assert!(!context.is_null(), "out of memory");
            pcre2_set_compile_extra_options_8(context, extra_options);
            let code =
                pcre2_compile_8(pattern.as_ptr(), pattern.len(), options, &raw mut error, &raw mut offset, context);
            pcre2_compile_context_free_8(context);
            if code.is_null() {
                let mut message = [0; 256];
                let length = pcre2_get_error_message_8(error, message.as_mut_ptr(), message.len()).max(0);
                return Err((String::from_utf8_lossy(&message[..length as usize]).into(), offset));
            }
            let data = pcre2_match_data_create_from_pattern_8(code, null_mut());
            assert!(!data.is_null(), "out of memory");
            let (source, watched) = ((pattern.into(), options, extra_options), OnceCell::new());
            let (found, has_verbs) = (pcre2_get_ovector_pointer_8(data), pattern.windows(2).any(|pair| pair == b"(*"));
            let mut regex = Self {
                code,
                data,
                found,
                has_verbs,
                has_jit: false,
                is_anchored: false,
                source,
                watched,
                is_utf: false,
                groups: 0,
            };
            regex.is_anchored = regex.query::<u32>(PCRE2_INFO_ALLOPTIONS) & PCRE2_ANCHORED != 0;
            regex.has_jit = wants_jit
                && pcre2_jit_compile_8(code, PCRE2_JIT_COMPLETE) == 0
                && regex.query::<usize>(PCRE2_INFO_JITSIZE) > 0;
            regex.is_utf = regex.query::<u32>(PCRE2_INFO_ALLOPTIONS) & PCRE2_UTF != 0;
            regex.groups = regex.query::<u32>(PCRE2_INFO_CAPTURECOUNT) as usize + 1;
            found.write_bytes(0xff, 2 * regex.groups);
            Ok(regex)
        }
    }

    /// # Safety
    /// PCRE2 answers `what` with a `T`.
    unsafe fn query<T: Default>(&self, what: u32) -> T {
        let mut answer = T::default();
        // SAFETY: as the caller promises.
        unsafe { pcre2_pattern_info_8(self.code, what, (&raw mut answer).cast()) };
        answer
    }

    /// The named groups, and their numbers.
    pub fn names(&self) -> impl Iterator<Item = (usize, &[u8])> {
        // SAFETY: these are the types of the answers, and the table has that many entries for as long as the code lives.
        let (table, size) = unsafe {
            let count = self.query::<u32>(PCRE2_INFO_NAMECOUNT) as usize;
            let size = self.query::<u32>(PCRE2_INFO_NAMEENTRYSIZE) as usize;
            (std::slice::from_raw_parts(self.query::<*const u8>(PCRE2_INFO_NAMETABLE), count * size), size)
        };
        table.chunks(size.max(1)).map(|entry| {
            let name = CStr::from_bytes_until_nul(&entry[2..]).unwrap_or_default();
            (usize::from(u16::from_be_bytes([entry[0], entry[1]])), name.to_bytes())
        })
    }

    /// Gives the number of groups up to the last that took part, or PCRE2's error, which may be that nothing matches. `nonempty_here` looks only for a
    /// match at `start` that is not empty.
    #[inline(always)]
    pub fn exec(&self, context: &Context, subject: &Subject, start: usize, nonempty_here: bool) -> Result<usize, i32> {
        let text = subject.text.bytes();
        let is_boundary = || text.get(start).is_none_or(|byte| byte & 0xc0 != 0x80);
        let is_sound = start <= text.len() && (!self.is_utf || subject.is_utf8 && is_boundary());
        let options = if is_sound { PCRE2_NO_UTF_CHECK } else { 0 }
            | if nonempty_here { PCRE2_NOTEMPTY_ATSTART | PCRE2_ANCHORED } else { 0 };
        let attempt = |regex: &Self| {
            let run = if regex.has_jit && options == PCRE2_NO_UTF_CHECK { pcre2_jit_match_8 } else { pcre2_match_8 };
            // SAFETY: PCRE2 skips its checks only for a subject and an offset that passed ours, and both forms of a
            // pattern have the same groups.
            unsafe { run(regex.code, text.as_ptr(), text.len(), start, options, self.data, context.raw) }
        };
        let count = match &*context.supervised.borrow() {
            None => attempt(self),
            Some(request) => self.exec_watched(context, request, text.len(), &attempt),
        };
        if count > 0 { Ok(count as usize) } else { Err(count) }
    }

    /// Where a group of the latest match starts and ends. PHP must not have run since, as it may match again.
    #[inline(always)]
    pub fn offsets(&self, group: usize) -> [usize; 2] {
        assert!(group < self.groups);
        // SAFETY: the data has a pair for each group, and `new` has set them all. Narrow loads follow narrow stores.
        unsafe { [self.found.add(2 * group).read_volatile(), self.found.add(2 * group + 1).read_volatile()] }
    }

    /// PCRE2's limit counts steps from one starting point, and a step may scan the whole subject. So the fast form gets
    /// only the steps that cannot add up to long, and the form that can be stopped takes over from there.
    #[inline(never)]
    fn exec_watched(
        &self,
        context: &Context,
        request: &Interrupter,
        length: usize,
        attempt: &dyn Fn(&Self) -> i32,
    ) -> i32 {
        let (limit, starts) = (context.backtrack_limit.get(), if self.is_anchored { 1 } else { length + 1 });
        let steps = (UNWATCHED_WORK / starts / (length + 10)).min(limit as usize) as u32;
        if steps > 0 {
            context.limit_steps(steps);
            let count = attempt(self);
            context.limit_steps(limit);
            if count != PCRE2_ERROR_MATCHLIMIT || steps == limit {
                return count;
            }
        }
        let (pattern, options, extra) = &self.source;
        let compile = || Self::new(pattern, options | PCRE2_AUTO_CALLOUT, *extra, self.has_jit).ok().map(Box::new);
        let Some(watched) = self.watched.get_or_init(compile) else { return PCRE2_ERROR_MATCHLIMIT };
        let mut watch = Watch { request, callouts: 0 };
        // SAFETY: the context is live, and the callout is taken back while `watch` still is.
        unsafe {
            pcre2_set_callout_8(context.raw, Some(check_watch), (&raw mut watch).cast());
            let count = attempt(watched);
            pcre2_set_callout_8(context.raw, None, null_mut());
            count
        }
    }

    /// The last `(*MARK)` that the latest match passed. Only call it after a match.
    #[inline]
    pub(crate) fn mark(&self) -> Option<&[u8]> {
        // SAFETY: a mark is a C string inside the code.
        unsafe {
            let mark = self.has_verbs.then(|| pcre2_get_mark_8(self.data))?;
            (!mark.is_null()).then(|| CStr::from_ptr(mark.cast()).to_bytes())
        }
    }
}

impl Drop for Regex {
    fn drop(&mut self) {
        // SAFETY: we own both.
        unsafe {
            pcre2_match_data_free_8(self.data);
            pcre2_code_free_8(self.code);
        }
    }
}
