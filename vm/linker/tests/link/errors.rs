//! What is refused, and in which words.

use crate::world::World;

#[track_caller]
fn refuses(source: &str, message: &str) {
    assert_eq!(World::of(source).err().as_deref(), Some(message), "{source}");
}

#[test]
fn return_types_narrow_and_parameter_types_widen() {
    let classes = "interface X {} interface Y {} class P implements X, Y {}";
    let links = |old: &str, new: &str| {
        World::of(&format!("{classes} class A {{ function f{old} {{}} }} class B extends A {{ function f{new} {{}} }}"))
            .is_ok()
    };
    for (narrow, wide) in [
        ("int", "?int"),
        ("P", "X&Y"),
        ("X&Y", "X"),
        ("(X&Y)|null", "X|Y|null"),
        ("array", "iterable"),
        ("P", "object"),
        ("object", "mixed"),
    ] {
        assert!(links(&format!("({wide} $a): {wide}"), &format!("({wide} $a): {narrow}")), "{narrow}");
        assert!(links(&format!("({narrow} $a)"), &format!("({wide} $a)")), "{narrow}");
        assert!(!links(&format!("(): {narrow}"), &format!("(): {wide}")), "{narrow}");
        assert!(!links(&format!("({wide} $a)"), &format!("({narrow} $a)")), "{narrow}");
    }
    assert!(links("(): self", "(): static") && !links("(): static", "(): self"));
    assert!(links("(): void", "(): never") && !links("(): mixed", "(): void"));
    assert!(links("($a, $b)", "(...$all)") && !links("(...$all)", "($a = 1)") && !links("($a)", "(&$a)"));
}

#[test]
fn signatures_are_abridged() {
    refuses(
        "class A { function &f(?self $a, $b = 'a rather long text', $c = [1], $d = 1e14, $e = X, &...$f): iterable {} }
         class B extends A { function f() {} }",
        "Declaration of B::f() must be compatible with & A::f(?A $a, $b = 'a rather l...', $c = [...], $d = 1.0E+14, \
         $e = X, &...$f): Traversable|array",
    );
}

#[test]
fn a_missing_class_leaves_the_link_unresolved() {
    refuses(
        "class A { function f(): A {} } class B extends A { function f(): Z {} }",
        "unresolved: Could not check compatibility between B::f(): Z and A::f(): A, because class Z is not available",
    );
}

#[test]
fn a_tentative_return_type_only_warns() {
    let world = World::of(
        "class A implements Countable { function count() {} }
         class B implements Countable { #[ReturnTypeWillChange] function count() {} }",
    );
    let expected = "Return type of A::count() should either be compatible with Countable::count(): int, or the \
                    #[\\ReturnTypeWillChange] attribute should be used to temporarily suppress the notice";
    assert_eq!(world.unwrap().warnings, [expected]);
}

#[test]
fn members_keep_their_parents_promises() {
    for (old, new, message) in [
        ("final function f() {}", "function f() {}", "Cannot override final method A::f()"),
        ("function f() {}", "private function f() {}", "Access level to B::f() must be public (as in class A)"),
        (
            "function g() {}",
            "#[Override] function f() {}",
            "B::f() has #[\\Override] attribute, but no matching parent method exists",
        ),
        ("public int $p;", "public ?int $p;", "Type of B::$p must be int (as in class A)"),
        ("public int $p;", "protected(set) int $p;", "Set access level of B::$p must be omitted (as in class A)"),
        ("private(set) int $p;", "public int $p;", "Cannot override final property A::$p"),
        ("static $p;", "public $p;", "Cannot redeclare static A::$p as non static B::$p"),
        ("const int C = 1;", "const C = 1;", "Type of B::C must be compatible with A::C of type int"),
    ] {
        refuses(&format!("class A {{ {old} }} class B extends A {{ {new} }}"), message);
    }
}

#[test]
fn interfaces_must_be_implemented_in_full() {
    refuses(
        "interface I { public $p { get; set; } function f(); } class A implements I { public $p { get => 1; } }",
        "Class A contains 2 abstract methods and must therefore be declared abstract or implement the remaining methods \
         (I::f, I::$p::set)",
    );
    refuses(
        "interface I { const C = 1; } interface J { const C = 1; } class A implements I, J {}",
        "Class A inherits both I::C and J::C, which is ambiguous",
    );
    refuses("class A implements UnitEnum {}", "Non-enum class A cannot implement interface UnitEnum");
}

#[test]
fn traits_must_agree() {
    refuses(
        "trait T { function f() {} } trait U { function f() {} } class A { use T, U; }",
        "Trait method U::f has not been applied as A::f, because of collision with T::f",
    );
    refuses(
        "trait T { public $p = 1; } class A { use T; public $p = 2; }",
        "A and T define the same property ($p) in the composition of A. However, the definition differs and is \
         considered incompatible. Class was composed",
    );
    refuses("trait T { public $p; } enum E { use T; }", "Enum E cannot include properties");
}

#[test]
fn a_constructor_answers_to_the_nearest_interface() {
    refuses(
        "interface I { function __construct(int $a); } interface J extends I { function __construct(?int $a); }
         class A implements J { function __construct(int $a) {} }",
        "Declaration of A::__construct(int $a) must be compatible with J::__construct(?int $a)",
    );
}

#[test]
fn only_an_alias_that_adds_final_to_a_private_method_warns() {
    let warnings = |rule| {
        let source = format!(
            "trait T {{ final function f() {{}} private function g() {{}} }} class A {{ use T {{ {rule}; }} }}"
        );
        World::of(&source).unwrap().warnings.len()
    };
    assert_eq!(["f as private", "g as final"].map(warnings), [0, 1]);
}
