//! `Exception`, `Error` and the subclasses that the engine throws.

use crate::number::format_float;
use crate::prelude::*;
use crate::vm::exception_slot as slot;
use hathi_shared::ClassKind;
use std::fmt::Write;

const SEVERITY: usize = 7;
const HOOKS: ClassHooks =
    ClassHooks { flags: ClassFlags::NOT_CLONEABLE, created: Some(Vm::stamp_exception), ..ClassHooks::NONE };

php_class!(
    "/*strict*/ interface Throwable extends Stringable {
        public function getMessage(): string;
        public function getCode();
        public function getFile(): string;
        public function getLine(): int;
        public function getTrace(): array;
        public function getPrevious(): ?Throwable;
        public function getTraceAsString(): string;
    }"
);
php_class!(
    "class Exception implements Throwable {
        protected $message = ''; private string $string = ''; protected $code = 0; protected string $file = '';
        protected int $line = 0; private array $trace = []; private ?Throwable $previous = null;
    }",
    HOOKS
);
php_class!(
    "class Error implements Throwable {
        protected $message = ''; private string $string = ''; protected $code = 0; protected string $file = '';
        protected int $line; private array $trace = []; private ?Throwable $previous = null;
    }",
    HOOKS
);
php_class!("class ErrorException extends Exception { protected int $severity = 1; }");
php_class!("class CompileError extends Error {}");
php_class!("class ParseError extends CompileError {}");
php_class!("class TypeError extends Error {}");
php_class!("class ArgumentCountError extends TypeError {}");
php_class!("class ValueError extends Error {}");
php_class!("class ArithmeticError extends Error {}");
php_class!("class DivisionByZeroError extends ArithmeticError {}");
php_class!("class UnhandledMatchError extends Error {}");
php_class!("class ClosedGeneratorException extends Exception {}");

fn get(exception: &Object, index: usize) -> Value {
    Some(exception.slots()[index].plain().clone()).filter(|value| !value.is_undef()).unwrap_or_default()
}

/// Writes a property that a subclass may have given hooks.
fn set(vm: &mut Vm, exception: &Object, index: usize, value: Value) -> Res<()> {
    let property = exception.class().slots[index];
    if property.has_hooks() {
        vm.write_property(exception, &property.name.into(), value, Access::from_scope(Some(property.class)))?;
    } else {
        exception.set_slot(index, value);
    }
    Ok(())
}

#[php("private Exception::__clone(): void")]
#[php("private Error::__clone(): void")]
fn refuse_clone(vm: &mut Vm) -> Res<()> {
    Err(vm.throw("Exception", "Cannot clone object using __clone()"))
}

#[php("public Exception::__construct(string $message = \"\", int $code = 0, ?Throwable $previous = null)")]
#[php("public Error::__construct(string $message = \"\", int $code = 0, ?Throwable $previous = null)")]
fn construct(vm: &mut Vm, call: &Call, message: &Str, code: i64, previous: Option<&Object>) -> Res<()> {
    let this = call.this_object();
    if call.arguments.first().is_some_and(|passed| !passed.is_undef()) {
        set(vm, this, slot::MESSAGE, message.into())?;
    }
    if code != 0 {
        set(vm, this, slot::CODE, code.into())?;
    }
    previous.inspect(|&previous| this.set_slot(slot::PREVIOUS, previous));
    Ok(())
}

#[php("public Exception::__wakeup(): void", tentative)]
#[php("public Error::__wakeup(): void", tentative)]
fn wake_up(this: &Object) {
    for (index, tag) in [(slot::MESSAGE, Tag::Str), (slot::CODE, Tag::Int)] {
        if ![tag, Tag::Null].contains(&get(this, index).tag()) {
            this.set_slot(index, Value::UNSET_PROPERTY);
        }
    }
}

#[php("final public Exception::getMessage(): string")]
#[php("final public Error::getMessage(): string")]
fn message(vm: &mut Vm, this: &Object) -> Res<Str> {
    vm.to_str(&get(this, slot::MESSAGE))
}

#[php("final public Exception::getCode()")]
#[php("final public Error::getCode()")]
fn code(this: &Object) -> Value {
    get(this, slot::CODE)
}

#[php("final public Exception::getFile(): string")]
#[php("final public Error::getFile(): string")]
fn file(vm: &mut Vm, this: &Object) -> Res<Str> {
    vm.to_str(&get(this, slot::FILE))
}

#[php("final public Exception::getLine(): int")]
#[php("final public Error::getLine(): int")]
fn line(vm: &mut Vm, this: &Object) -> Res<i64> {
    vm.to_int(&get(this, slot::LINE))
}

#[php("final public Exception::getTrace(): array")]
#[php("final public Error::getTrace(): array")]
fn trace(this: &Object) -> Array {
    get(this, slot::TRACE).into_array().unwrap_or_default()
}

#[php("final public Exception::getPrevious(): ?Throwable")]
#[php("final public Error::getPrevious(): ?Throwable")]
fn previous(this: &Object) -> Value {
    get(this, slot::PREVIOUS)
}

#[php("final public Exception::getTraceAsString(): string")]
#[php("final public Error::getTraceAsString(): string")]
fn trace_as_string(vm: &mut Vm, this: &Object) -> Res<Str> {
    format_trace(vm, &trace(this), true)
}

#[php("public Exception::__toString(): string")]
#[php("public Error::__toString(): string")]
fn to_string(vm: &mut Vm, this: &Object) -> Res<Str> {
    let mut seen = foldhash::HashSet::default();
    let mut parts = Vec::new();
    let mut next = Some(this.clone());
    while let Some(exception) =
        next.filter(|exception| exception.class().is_a_builtin("throwable") && seen.insert(exception.id()))
    {
        let (class, mut message) = (exception.class(), message(vm, &exception)?);
        let is_type_error = class.name.key == "typeerror" || class.name.key == "argumentcounterror";
        if is_type_error && memchr::memmem::find(&message, b", called in ").is_some() {
            message.push(b" and defined");
        }
        let (name, separator) = (class.name.name, if message.is_empty() { "" } else { ": " });
        let (file, line, trace) =
            (file(vm, &exception)?, Str::from_int(line(vm, &exception)?), trace_as_string(vm, &exception)?);
        parts.push(Str::concat(&[
            &name,
            separator.as_bytes(),
            &message,
            b" in ",
            &file,
            b":",
            &line,
            b"\nStack trace:\n",
            &trace,
        ]));
        next = previous(&exception).into_object();
    }
    parts.reverse();
    let text = Str::new(parts.join(&b"\n\nNext "[..]));
    this.set_slot(slot::STRING, &text);
    Ok(text)
}

#[php(
    "public ErrorException::__construct(string $message = \"\", int $code = 0, int $severity = E_ERROR, \
     ?string $filename = null, ?int $line = null, ?Throwable $previous = null)"
)]
fn construct_error(
    vm: &mut Vm,
    call: &Call,
    message: &Str,
    code: i64,
    severity: i64,
    file: Option<&Str>,
    line: Option<i64>,
) -> Res<()> {
    let this = call.this_object();
    construct(vm, call, message, code, call.argument(5).as_object())?;
    set(vm, this, SEVERITY, severity.into())?;
    file.map_or(Ok(()), |file| set(vm, this, slot::FILE, file.into()))?;
    line.or(file.map(|_| 0)).map_or(Ok(()), |line| set(vm, this, slot::LINE, line.into()))
}

#[php("final public ErrorException::getSeverity(): int")]
fn severity(this: &Object) -> Value {
    get(this, SEVERITY)
}

/// The numbered lines of a backtrace.
pub fn format_trace(vm: &mut Vm, trace: &Array, ends_in_main: bool) -> Res<Str> {
    let (mut text, mut count) = (Str::default(), 0);
    for (index, frame) in trace.iter() {
        let Some(frame) = frame.as_array() else {
            vm.warn(format_args!("Expected array for frame {index}"))?;
            continue;
        };
        _ = write!(text, "#{count} ");
        count += 1;
        match frame.get("file").map(|file| file.owned().into_str()) {
            None => text.push(b"[internal function]: "),
            Some(None) => vm.warn("File name is not a string").map(|()| text.push(b"[unknown file]: "))?,
            Some(Some(file)) => {
                let line = frame.get("line").map_or(Some(0), |line| line.as_int());
                let line = line.map_or_else(|| vm.warn("Line is not an int").map(|()| 0), Ok)?;
                text.push(&Str::concat(&[&file, b"(", &Str::from_int(line), b"): "]));
            }
        }
        for key in ["class", "type", "function"] {
            match frame.get(key).map(|part| part.owned().into_str()) {
                Some(Some(part)) => text.push(part.split(|&byte| byte == 0).next().unwrap_or_default()),
                Some(None) => {
                    vm.warn(format_args!("Value for {key} is not a string")).map(|()| text.push(b"[unknown]"))?
                }
                None => {}
            }
        }
        text.push(b"(");
        let arguments = frame.get("args").map_or(Some(Array::new()), |arguments| arguments.owned().into_array());
        let arguments = arguments.map_or_else(|| vm.warn("args element is not an array").map(|()| Array::new()), Ok)?;
        for (position, (key, argument)) in arguments.iter().enumerate() {
            text.push(if position == 0 { b"" } else { b", " });
            if let Key::Str(name) = key {
                _ = write!(text, "{name}: ");
            }
            summarize(vm, &mut text, &argument);
        }
        text.push(b")\n");
    }
    if ends_in_main {
        _ = write!(text, "#{count} {{main}}");
    }
    Ok(text)
}

/// A value as backtraces and `match` errors show it.
pub fn summarize(vm: &mut Vm, text: &mut Str, value: &Value) {
    let limit = crate::number::string_to_int(&vm.ini("zend.exception_string_param_max_len").unwrap_or_default());
    summarize_within(vm, text, value, limit as usize);
}

/// Spells the bytes that are not printable as a string literal would.
pub fn escape(bytes: &[u8]) -> Str {
    Str::new(escape_off_heap(bytes).as_bytes())
}

/// As [`escape`], for use outside a request too.
pub(crate) fn escape_off_heap(bytes: &[u8]) -> String {
    let mut text = String::new();
    for &byte in bytes {
        match b"\n\r\t\x0c\x0b\\\x1b".iter().position(|&special| special == byte) {
            Some(index) => text.extend(['\\', b"nrtfv\\e"[index].into()]),
            None if (32..127).contains(&byte) => text.push(byte.into()),
            None => text += &format!("\\x{byte:02X}"),
        }
    }
    text
}

/// As [`summarize`], with strings cut at `limit` bytes.
pub fn summarize_within(vm: &mut Vm, text: &mut Str, value: &Value, limit: usize) {
    match value.view() {
        View::Null | View::Ref(_) => text.push(b"NULL"),
        View::Bool(value) => _ = write!(text, "{value}"),
        View::Int(value) => text.push_int(value),
        View::Float(value) => {
            let digits = format_float(value, vm.settings.precision);
            text.push(&digits);
            text.push(if value.is_finite() && !digits.contains(&b'.') { b".0" } else { b"" });
        }
        View::Str(string) => {
            text.push(b"'");
            text.push(&escape(&string[..limit.min(string.len())]));
            text.push(if string.len() > limit { b"...'" } else { b"'" });
        }
        View::Array(_) => text.push(b"Array"),
        View::Resource(resource) => _ = write!(text, "Resource id #{}", resource.id()),
        View::Object(object) => match object.slots().first().and_then(Value::as_str) {
            Some(case) if object.class().kind() == ClassKind::Enum => _ = write!(text, "{}::{case}", object.class()),
            _ => _ = write!(text, "Object({})", object.class()),
        },
    }
}
