//! What a linked class holds, and in what order.

use crate::world::World;
use hathi_shared::{Class, ClassFlags, Storage};

fn joined(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(" ")
}

fn storage(class: &Class, name: &str) -> Storage {
    class.properties[name.as_bytes()].storage
}

#[test]
fn own_members_come_first_and_inherited_slots_do() {
    let world = World::of(
        "trait T { public $t; const T = 1; function t() {} }
         class A { public $a; private $p; public $b; const A = 1; private const P = 2; function a() {} }
         class B extends A { use T; public $c; public $b; private $p; const B = 1; function b() {} }",
    );
    let class = world.unwrap().class("b");
    assert_eq!(joined(class.methods.values().map(|method| method.function)), "B::b B::t A::a");
    assert_eq!(joined(class.properties.keys()), "c b p t a");
    assert_eq!(joined(class.constants.keys()), "B T A");
    let slots = class.slots.iter().map(|property| format!("{}.{}", property.class, property.name));
    assert_eq!(joined(slots), "A.a A.p B.b B.c B.p B.t");
}

#[test]
fn a_static_is_shared_unless_redeclared_or_taken_from_a_trait() {
    let world =
        World::of("trait T { static $t; } class A { use T; static $a, $b; } class B extends A { use T; static $b; }")
            .unwrap();
    let is_shared = |name| storage(world.class("a"), name) == storage(world.class("b"), name);
    assert_eq!(["a", "b", "t"].map(is_shared), [true, false, false]);
}

#[test]
fn interfaces_are_listed_as_php_lists_them() {
    let world = World::of(
        "interface I {} interface J {} interface K extends I, J {} trait T { function __toString() {} }
         class A implements K { function __toString() {} } class B extends A {} class C implements K { use T; }
         enum E: int implements I {}",
    )
    .unwrap();
    let lists = ["a", "b", "c", "e"].map(|key| joined(&world.class(key).interfaces));
    assert_eq!(lists, ["K Stringable J I", "I J Stringable K", "K J I Stringable", "I UnitEnum BackedEnum"]);
}

#[test]
fn hooks_and_backing_values_are_inherited() {
    let world = World::of(
        "class A { public $x; public $y { get => 1; } }
         class B extends A { public $x { get => 2; } public $y { set {} } }",
    );
    let class = world.unwrap().class("b");
    assert_eq!([storage(class, "x"), storage(class, "y")], [Storage::Slot(0), Storage::Virtual]);
    let y = class.properties[&b"y"[..]];
    assert_eq!(joined(y.get.iter().chain(&y.set)), "A::$y::get B::$y::set");
    assert!(class.flags.contains(ClassFlags::HAS_HOOKS));
}

#[test]
fn trait_rules_pick_and_rename_methods() {
    let world = World::of(
        "trait T { function f($t) {} } trait U { function f($u) {} }
         class A { use T, U { U::f insteadof T; T::f as protected g; } }",
    );
    let methods = world.unwrap().class("a").methods.values().map(|method| method.function);
    let shown = methods.map(|method| format!("{} {}", method.modifiers.visibility(), hathi_linker::signature(method)));
    assert_eq!(joined(shown), "protected A::g($t) public A::f($u)");
}

#[test]
fn a_class_that_a_check_loads_may_extend_the_class_being_linked() {
    let world = World::of(
        "class A { function f(): A {} } class B extends A { function f(): C {} function g() {} } class C extends B {}",
    )
    .unwrap();
    assert_eq!(world.autoloaded, ["C"]);
    assert_eq!(joined(world.class("c").methods.keys()), "f g");
}

#[test]
fn a_parent_may_name_the_child_that_loads_it() {
    let source = "class C extends B {} class B extends A { function f(): C {} } class A { function f(): A {} }";
    assert_eq!(World::of(source).unwrap().autoloaded, ["B", "A"]);
}

#[test]
fn slots_are_limited() {
    let class = |count| format!("class A {{ {} }}", joined((0..count).map(|index| format!("public $p{index};"))));
    assert_eq!(World::of(&class(65_535)).unwrap().class("a").slots.len(), 65_535);
    assert_eq!(World::of(&class(65_536)).err().unwrap(), "Class A cannot have more than 65535 properties");
}
