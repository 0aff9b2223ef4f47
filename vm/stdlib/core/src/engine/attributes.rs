//! The attributes that PHP defines. The front end and the runtime give them their meaning.

use hathi_runtime::prelude::*;

const SEALED: ClassHooks = ClassHooks { flags: ClassFlags::FORBIDS_DYNAMIC_PROPERTIES, ..ClassHooks::NONE };

php_class!(
    "#[Attribute(1)] final class Attribute {
        const int TARGET_CLASS = 1, TARGET_FUNCTION = 2, TARGET_METHOD = 4, TARGET_PROPERTY = 8,
            TARGET_CLASS_CONSTANT = 16, TARGET_PARAMETER = 32, TARGET_CONSTANT = 64, TARGET_ALL = 127,
            IS_REPEATABLE = 128;
        public int $flags;
    }"
);
php_class!("#[Attribute(4)] final class ReturnTypeWillChange {}");
php_class!("#[Attribute(1)] final class AllowDynamicProperties {}");
php_class!("#[Attribute(32)] final class SensitiveParameter {}", SEALED);
php_class!("#[Attribute(12)] final class Override {}", SEALED);
php_class!("#[Attribute(127)] final class DelayedTargetValidation {}", SEALED);
php_class!("#[Attribute(87)] final class Deprecated { public readonly ?string $message, $since; }", SEALED);
php_class!("#[Attribute(6)] final class NoDiscard { public readonly ?string $message; }", SEALED);

#[php("public ReturnTypeWillChange::__construct()")]
#[php("public AllowDynamicProperties::__construct()")]
#[php("public SensitiveParameter::__construct()")]
#[php("public Override::__construct()")]
fn construct_marker() {}

/// Each argument goes into the property of the same name.
#[php("public Attribute::__construct(int $flags = Attribute::TARGET_ALL)")]
#[php("public Deprecated::__construct(?string $message = null, ?string $since = null)")]
#[php("public NoDiscard::__construct(?string $message = null)")]
fn construct(vm: &mut Vm, call: &Call, this: &Object) -> Res<()> {
    for (index, param) in call.function.code.params.iter().enumerate() {
        let access = Access::from_scope(call.function.scope);
        vm.write_property(this, &param.name.into(), call.argument(index).clone(), access)?;
    }
    Ok(())
}
