//! An op's feedback as text, for the event of an exit.

use hathi_shared::TypeMask;
use hathi_shared::feedback::Site;
use std::fmt;

const NAMES: [(TypeMask, &str); 9] = [
    (TypeMask::INT, "int"),
    (TypeMask::FLOAT, "float"),
    (TypeMask::STRING, "string"),
    (TypeMask::BOOL, "bool"),
    (TypeMask::ARRAY, "array"),
    (TypeMask::OBJECT, "object"),
    (TypeMask::RESOURCE, "resource"),
    (TypeMask::NULL, "null"),
    (TypeMask::UNDEF, "undefined"),
];

/// The types at an op's first probes at one moment. It shows as `int,int|float`.
pub struct SeenTypes([Option<TypeMask>; 8]);

impl SeenTypes {
    pub fn at(site: &Site) -> Self {
        Self(std::array::from_fn(|index| site.probes.get(index).map(|probe| probe.types())))
    }
}

impl fmt::Display for SeenTypes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = |types: &TypeMask| {
            let present = NAMES.iter().filter(|(mask, _)| types.intersects(*mask));
            present.map(|(_, name)| *name).collect::<Vec<_>>().join("|")
        };
        out.write_str(&self.0.iter().flatten().map(names).collect::<Vec<_>>().join(","))
    }
}
