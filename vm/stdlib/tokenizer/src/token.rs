//! `PhpToken`.

use crate::kinds::name_of;
use hathi_runtime::prelude::*;

php_class!("class PhpToken implements Stringable { public int $id; public string $text; public int $line, $pos; }");

const ID: usize = 0;
const TEXT: usize = 1;

fn field(vm: &mut Vm, token: &Object, slot: usize) -> Res {
    let value = token.slots()[slot].plain().clone();
    if value.is_undef() { Err(vm.uninitialized(token.class().slots[slot])) } else { Ok(value) }
}

fn id(vm: &mut Vm, token: &Object) -> Res<i64> {
    Ok(field(vm, token, ID)?.as_int().unwrap_or(0))
}

#[php("public static PhpToken::tokenize(string $code, int $flags = 0): array")]
fn tokenize(vm: &mut Vm, call: &Call, source: &[u8], flags: i64) -> Res<Array> {
    let (class, tokens) = (call.called_class(), crate::tokenize(vm, source, flags)?);
    let mut objects = Array::with_capacity(tokens.len());
    for token in tokens {
        let object = vm.instantiate(class)?;
        let fields = [Value::from(token.id), token.text.into(), token.line.into(), token.position.into()];
        fields.into_iter().enumerate().for_each(|(slot, value)| object.set_slot(slot, value));
        objects.push(object);
    }
    Ok(objects)
}

#[php("final public PhpToken::__construct(int $id, string $text, int $line = -1, int $pos = -1)")]
fn construct(call: &Call, this: &Object) {
    (0..4).for_each(|slot| this.set_slot(slot, call.argument(slot)));
}

/// `None` if the kind is neither an id nor a text.
fn has_kind(vm: &mut Vm, token: &Object, kind: &Value) -> Res<Option<bool>> {
    match kind.tag() {
        Tag::Int => Ok(field(vm, token, ID)?.is_identical(kind)),
        Tag::Str => Ok(field(vm, token, TEXT)?.is_identical(kind)),
        _ => Ok(None),
    }
}

#[php("public PhpToken::is($kind): bool")]
fn is(vm: &mut Vm, this: &Object, kind: &Value) -> Res<bool> {
    let Some(kinds) = kind.as_array() else {
        return has_kind(vm, this, kind)?
            .ok_or_else(|| vm.argument_error("TypeError", 1, "must be of type string|int|array"));
    };
    for kind in kinds.values() {
        if has_kind(vm, this, &kind)?
            .ok_or_else(|| vm.argument_error("TypeError", 1, "must only have elements of type string or int"))?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

#[php("public PhpToken::isIgnorable(): bool")]
fn is_ignorable(vm: &mut Vm, this: &Object) -> Res<bool> {
    id(vm, this).map(crate::lexer::is_ignorable)
}

#[php("public PhpToken::getTokenName(): ?string")]
fn token_name(vm: &mut Vm, this: &Object) -> Res<Option<Str>> {
    id(vm, this).map(|id| if id < 256 { Some(Str::new([id as u8])) } else { name_of(id).map(Str::new) })
}

#[php("public PhpToken::__toString(): string")]
fn text(vm: &mut Vm, this: &Object) -> Res {
    field(vm, this, TEXT)
}
