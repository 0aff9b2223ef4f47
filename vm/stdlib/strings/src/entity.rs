//! The named characters of HTML 4 and 5.

use foldhash::HashMap;
use std::sync::LazyLock;

/// A name stands for one character, or for two.
pub type Characters = (char, Option<char>);

pub struct Table {
    pub by_name: HashMap<&'static [u8], Characters>,
    /// The name that encoding picks.
    pub names: HashMap<Characters, &'static str>,
}

fn standard_names() -> HashMap<&'static [u8], Characters> {
    let entry = |entity: &'static entities::Entity| {
        let mut characters = entity.characters.chars();
        Some((entity.entity[1..].strip_suffix(';')?.as_bytes(), (characters.next()?, characters.next())))
    };
    entities::ENTITIES.iter().filter_map(entry).collect()
}

fn table(by_name: HashMap<&'static [u8], Characters>, preferred: &'static str) -> Table {
    Table { names: preferred.split_ascii_whitespace().map(|name| (by_name[name.as_bytes()], name)).collect(), by_name }
}

pub static HTML5: LazyLock<Table> = LazyLock::new(|| table(standard_names(), include_str!("../data/html5_names.txt")));

pub static HTML4: LazyLock<Table> = LazyLock::new(|| {
    let (list, standard) = (include_str!("../data/html4_names.txt"), standard_names());
    let characters = |name: &str| match name {
        // HTML 5 moved these two.
        "lang" => ('\u{2329}', None),
        "rang" => ('\u{232a}', None),
        _ => standard[name.as_bytes()],
    };
    table(list.split_ascii_whitespace().map(|name| (name.as_bytes(), characters(name))).collect(), list)
});
