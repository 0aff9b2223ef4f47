//! Output buffering.

use hathi_runtime::prelude::*;
use hathi_runtime::vm::{Buffer, BufferFlags};

php_ini!(fixed "output_buffering" = Some("0"), |vm, value| {
    let size = hathi_runtime::vm::parse_quantity(value).max(hathi_runtime::vm::parse_flag(value).into());
    if size > 0 { ob_start(vm, None, if size > 1 { size } else { 0 }, 112) } else { Ok(true) }
});

#[php("ob_start($callback = null, int $chunk_size = 0, int $flags = PHP_OUTPUT_HANDLER_STDFLAGS): bool")]
fn ob_start(vm: &mut Vm, callback: Option<&Value>, chunk_size: i64, flags: i64) -> Res<bool> {
    let handler = match callback.map(|callback| vm.resolve_callable(callback)).transpose()?.transpose() {
        Ok(handler) => handler,
        Err(problem) => {
            vm.complain(Level::Warning, problem)?;
            return refuse(vm, "Failed to create buffer");
        }
    };
    let name = callback.map_or_else(|| Str::new("default output handler"), Callable::name_of);
    vm.start_buffer(Buffer::new(name, handler, chunk_size.max(0) as usize, flags)).map(|()| true)
}

fn refuse(vm: &mut Vm, message: impl std::fmt::Display) -> Res<bool> {
    vm.complain(Level::Notice, message).map(|()| false)
}

/// Whether there is a buffer and it has a flag. If not, it says that it failed to `verb` it.
fn allows(vm: &mut Vm, flag: BufferFlags, verb: &str, without_buffer: &str) -> Res<bool> {
    match vm.output.buffers().split_last() {
        None => refuse(vm, without_buffer),
        Some((top, _)) if top.flags.contains(flag) => Ok(true),
        Some((top, below)) => {
            let message = format!("Failed to {verb} buffer of {} ({})", top.name, below.len());
            refuse(vm, message)
        }
    }
}

const NOTHING_TO_DELETE: &str = "Failed to delete buffer. No buffer to delete";
const NOTHING_TO_SEND: &str = "Failed to delete and flush buffer. No buffer to delete or flush";

#[php("ob_flush(): bool")]
fn ob_flush(vm: &mut Vm) -> Res<bool> {
    let allowed = allows(vm, BufferFlags::FLUSHABLE, "flush", "Failed to flush buffer. No buffer to flush")?;
    if allowed { vm.drain_buffer(BufferFlags::FLUSH).map(|()| true) } else { Ok(false) }
}

#[php("ob_clean(): bool")]
fn ob_clean(vm: &mut Vm) -> Res<bool> {
    let allowed = allows(vm, BufferFlags::CLEANABLE, "delete", NOTHING_TO_DELETE)?;
    if allowed { vm.drain_buffer(BufferFlags::CLEAN).map(|()| true) } else { Ok(false) }
}

#[php("ob_end_flush(): bool")]
fn ob_end_flush(vm: &mut Vm) -> Res<bool> {
    let allowed = allows(vm, BufferFlags::REMOVABLE, "send", NOTHING_TO_SEND)?;
    if allowed { vm.drain_buffer(BufferFlags::FINAL).map(|()| true) } else { Ok(false) }
}

#[php("ob_end_clean(): bool")]
fn ob_end_clean(vm: &mut Vm) -> Res<bool> {
    let allowed = allows(vm, BufferFlags::REMOVABLE, "discard", NOTHING_TO_DELETE)?;
    if allowed { vm.drain_buffer(BufferFlags::FINAL | BufferFlags::CLEAN).map(|()| true) } else { Ok(false) }
}

#[php("ob_get_flush(): string|false")]
fn ob_get_flush(vm: &mut Vm) -> Res<OrFalse<Str>> {
    let contents = ob_get_contents(vm);
    if !ob_end_flush(vm)? && contents.0.is_some() {
        allows(vm, BufferFlags::REMOVABLE, "delete", NOTHING_TO_DELETE)?;
    }
    Ok(contents)
}

#[php("ob_get_clean(): string|false")]
fn ob_get_clean(vm: &mut Vm) -> Res<OrFalse<Str>> {
    let contents = ob_get_contents(vm);
    if contents.0.is_some() && !ob_end_clean(vm)? {
        allows(vm, BufferFlags::REMOVABLE, "delete", NOTHING_TO_DELETE)?;
    }
    Ok(contents)
}

#[php("ob_get_contents(): string|false")]
fn ob_get_contents(vm: &mut Vm) -> OrFalse<Str> {
    OrFalse(vm.output.buffers().last().map(|buffer| buffer.contents.clone()))
}

#[php("ob_get_level(): int")]
fn ob_get_level(vm: &mut Vm) -> usize {
    vm.output.buffers().len()
}

#[php("ob_get_length(): int|false")]
fn ob_get_length(vm: &mut Vm) -> OrFalse<usize> {
    OrFalse(vm.output.buffers().last().map(|buffer| buffer.contents.len()))
}

#[php("ob_list_handlers(): array")]
fn ob_list_handlers(vm: &mut Vm) -> Array {
    vm.output.buffers().iter().map(|buffer| &buffer.name).collect()
}

#[php("ob_get_status(bool $full_status = false): array")]
fn ob_get_status(vm: &mut Vm, full: bool) -> Array {
    let mut statuses = vm.output.buffers().iter().enumerate().map(|(level, buffer)| {
        let is_user = i64::from(buffer.handler.is_some());
        let step = if buffer.chunk_size > 0 { buffer.chunk_size.next_multiple_of(4096) } else { 16384 };
        Array::from_pairs([
            ("name", Value::from(&buffer.name)),
            ("type", is_user.into()),
            ("flags", (buffer.flags.bits() | is_user).into()),
            ("level", level.into()),
            ("chunk_size", buffer.chunk_size.into()),
            ("buffer_size", (buffer.contents.len() + 1).next_multiple_of(step).into()),
            ("buffer_used", buffer.contents.len().into()),
        ])
    });
    if full { statuses.collect() } else { statuses.next_back().unwrap_or_default() }
}

#[php("ob_implicit_flush(bool $enable = true): void")]
fn ob_implicit_flush(vm: &mut Vm, enable: bool) {
    vm.output.flushes_each_write = enable;
}

#[php("flush(): void")]
fn flush(vm: &mut Vm) {
    vm.output.flush();
}

php_ini!(fixed "output_handler" = None, |vm, handler| {
    Ok(handler.is_empty() || vm.call_function("ob_start", [handler.into()])?.is_truthy())
});
