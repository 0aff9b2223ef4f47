//! A program from a seed, by the templates of `grammar.txt`.

use crate::tree::{Node, Part};
use fastrand::Rng;
use std::collections::BTreeMap;

/// The variables that templates use, and what each starts as. One is set only in a scope that mentions it.
const VARIABLES: [(&str, &str); 18] = [
    ("$a", "#i"),
    ("$b", "3"),
    ("$c", "#i"),
    ("$d", "#f"),
    ("$e", "0.25"),
    ("$s", "#t"),
    ("$t", "'text'"),
    ("$x", "[1, #i, 3]"),
    ("$y", "[#f, 2.5, 3.5]"),
    ("$o", "new P(#i, 2)"),
    ("$p", "new Q(3, #i)"),
    ("$m", "#i"),
    ("$n", "#t"),
    ("$f", "fn($k) => $k * 2"),
    ("$g", "new Magic"),
    ("$h", "new Hooked"),
    ("$q", "new Offsets"),
    ("$u", "null"),
];
/// How many of those are shown when the main loop ends.
const SHOWN: usize = 13;

/// The sorts that a program does without. The fewer kinds of value it has, the more its statements meet in the same ones.
const THEMES: [&str; 10] = [
    "",
    "",
    "",
    "MmzPFdSsTAxOoCH",
    "MmzPSsTAxOoCH",
    "MmzPSsTOoC",
    "MmzSsTFdOoC",
    "MmzPFdSsTAxH",
    "MmzPFdAxOoCH",
    "FdSsT",
];

const HANDLER: &str = "set_error_handler(function ($level, $message, $file, $line) { echo \"[$message @$line]\"; });\n";

/// Cycles are collected at moments that the JIT may change, so that waits until destructors are silent.
const START: &str = "gc_disable(); $shared = 1;\n";
const END: &str = "D::$loud = false;\n";

struct Sort {
    fallback: &'static str,
    templates: Vec<String>,
}

struct Generator {
    random: Rng,
    sorts: BTreeMap<char, Sort>,
    last_number: usize,
}

fn text(text: impl Into<String>) -> Part {
    Part::Text(text.into())
}

fn optional(line: impl Into<String>) -> Part {
    Part::Node(Node::optional(vec![text(line)]))
}

fn mentions(source: &str, variable: &str) -> bool {
    source.split(variable).skip(1).any(|rest| !rest.starts_with(char::is_alphanumeric))
}

pub fn program(seed: u64) -> Node {
    let mut generator = Generator::new(seed);
    let lines = include_str!("prelude.php").split_inclusive('\n');
    let is_whole = |line: &str| line.trim_end().ends_with([';', '}']) && line != "}\n";
    let mut parts: Vec<_> = lines.map(|line| if is_whole(line) { optional(line) } else { text(line) }).collect();
    parts.push(text(START));
    if generator.random.bool() {
        parts.push(optional(HANDLER));
    }
    for _ in 0..generator.random.usize(0..4) {
        parts.push(generator.function());
    }
    parts.extend(generator.main());
    parts.push(text(END));
    Node::optional(parts)
}

impl Generator {
    fn new(seed: u64) -> Self {
        let (mut random, mut sorts) = (Rng::with_seed(seed), BTreeMap::new());
        let theme = THEMES[random.usize(..THEMES.len())];
        let share = if theme.is_empty() { [8, 15, 30, 60] } else { [20, 35, 50, 80] }[random.usize(..4)];
        let fits = |template: &&str| !theme.chars().any(|sort| template.contains(&format!("#{sort}")));
        for section in include_str!("grammar.txt").split("\n== ").skip(1) {
            let mut lines = section.lines().filter(|line| !line.is_empty() && !line.starts_with("//"));
            let (name, fallback) = lines.next().expect("a section has a head").split_at(1);
            let chosen =
                lines.filter_map(|line| line.strip_prefix("! ").or((random.u8(..100) < share).then_some(line)));
            let templates = chosen
                .filter(fits)
                .map(String::from)
                .chain((!fallback.is_empty() && theme.contains(name)).then(|| fallback.into()))
                .collect();
            sorts
                .insert(name.chars().next().expect("a sort has a name"), Sort { fallback: fallback.trim(), templates });
        }
        Self { random, sorts, last_number: 0 }
    }

    /// One of a sort's templates, with its number. Past the depth, the one with the fewest holes among a few.
    fn template(&mut self, sort: char, depth: i32) -> String {
        let templates = &self.sorts[&sort].templates;
        let draws = if depth > 0 { 1 } else { 2 - 2 * depth };
        let drawn = (0..draws).map(|_| &templates[self.random.usize(..templates.len())]);
        let weight = |template: &&String| {
            template.split('#').skip(1).filter(|hole| hole.starts_with(char::is_uppercase)).count()
        };
        self.last_number += 1;
        drawn.min_by_key(weight).expect("one is drawn").replace('@', &self.last_number.to_string())
    }

    fn node(&mut self, sort: char, depth: i32) -> Node {
        let template = self.template(sort, depth);
        let is_block = matches!(sort, 'Y' | 'L' | 'G');
        let mut parts = self.expand(&template, depth - i32::from(!is_block));
        let is_statement = matches!(sort, 'X' | 'J' | 'G' | 'C' | 'H');
        parts.extend(is_statement.then(|| text("\n")));
        Node { sort: if is_block || is_statement { 'X' } else { sort }, fallback: self.sorts[&sort].fallback, parts }
    }

    fn expand(&mut self, template: &str, depth: i32) -> Vec<Part> {
        let template = template.replace('¶', "\n");
        let mut pieces = template.split('#');
        let mut parts = vec![text(pieces.next().unwrap_or_default())];
        for piece in pieces {
            let sort = piece.chars().next().expect("a hole names its sort");
            parts.extend([Part::Node(self.node(sort, depth)), text(&piece[1..])]);
        }
        parts
    }

    /// A body, after the first values of the variables that it mentions and `head` does not.
    fn scope(&mut self, head: &str, body: Vec<Part>) -> Vec<Part> {
        let body = Node::optional(body);
        let (source, mut parts) = (body.to_string(), Vec::new());
        for (name, value) in VARIABLES.iter().filter(|(name, _)| mentions(&source, name) && !mentions(head, name)) {
            parts.push(Part::Node(Node::optional(self.expand(&format!("{name} = {value};\n"), 0))));
        }
        parts.extend(body.parts);
        parts
    }

    /// Declares a function, which all that is written after it may call.
    fn function(&mut self) -> Part {
        let template = self.template('D', 1);
        let [sort, call, head, body] = template.split('¦').collect::<Vec<_>>()[..] else { panic!("bad: {template}") };
        let expanded = self.expand(body, 2);
        let declared = body.split('¶').next().filter(|line| line.starts_with("static") || line.starts_with("global"));
        let body = self.scope(&format!("{head} {}", declared.unwrap_or_default()), expanded);
        let sort = sort.chars().next().expect("a call has a sort");
        for sort in [sort, 'X'] {
            let templates = &mut self.sorts.get_mut(&sort).expect("the sort exists").templates;
            let is_wrapped = sort == 'X' && !template.starts_with('X');
            let call = if is_wrapped { format!("#m = {call};") } else { call.into() };
            templates.extend(vec![call; 1 + templates.len() / 12]);
        }
        Part::Node(Node::optional([vec![text(format!("{head} {{\n"))], body, vec![text("\n}\n")]].concat()))
    }

    /// The hot loop: at the top level, in a function, or around calls of one.
    fn main(&mut self) -> Vec<Part> {
        let depth = self.random.i32(2..4);
        let steps: Vec<_> = (0..self.random.usize(1..4)).map(|_| Part::Node(self.node('G', depth))).collect();
        let source = Node::optional(steps.clone()).to_string();
        let shown = VARIABLES[..SHOWN].iter().filter(|(name, _)| mentions(&source, name) && self.random.u8(..4) > 0);
        let shown = shown.map(|(name, _)| optional(format!("show({name} ?? null);\n"))).collect();
        let head = format!("for ($i = 0; $i < {}; $i++) {{\n", self.random.usize(12..24));
        let looped = |body| [vec![text(&head)], body, vec![text("}\n")]].concat();
        let function =
            |head, body| [vec![text(format!("function main({head}) {{\n"))], body, vec![text("}\n")]].concat();
        match self.random.u8(..6) {
            0 if !source.contains("{ return") => self.scope("", [looped(steps), shown].concat()),
            0..3 => [function("$i", self.scope("", [steps, shown].concat())), looped(vec![text("show(main($i));\n")])]
                .concat(),
            _ => {
                let calls = (0..3).map(|_| optional("show(main());\n")).collect();
                [function("", self.scope("", [looped(steps), shown].concat())), calls].concat()
            }
        }
    }
}
