//! Running a program, and comparing its outcome with the interpreter's.

use crate::child::{Child, FIGURES, IN_USE, LIMITS};
use crate::reference::Reference;
use std::io;

/// The processes that run programs.
pub struct Processes {
    pub hathi: Child,
    pub php: Option<Reference>,
}

#[derive(Clone, Debug)]
pub enum Runner {
    /// In a mode: `off`, `eager`, `warm`, `trace` or `exits:SEED`.
    Hathi(String),
    Php,
}

impl Runner {
    /// A generated program as this runner gets it. Only PHP gets what stands in `«»`.
    pub fn source(&self, program: &str) -> String {
        let step = if matches!(self, Self::Php) { 1 } else { 2 };
        program.split(['«', '»']).step_by(step).collect()
    }

    /// All that the program prints, and how its process ended.
    pub fn run(&self, processes: &mut Processes, source: &str) -> io::Result<String> {
        let outcome = match self {
            Self::Hathi(mode) => processes.hathi.run(mode, source)?,
            Self::Php => processes.php.as_mut().expect("it is tried only when started").run(source)?,
        };
        Ok(outcome.escape_ascii().to_string().replace("\\n", "\n"))
    }

    /// The first line on which its outcome is not what the interpreter's calls for, as each has it.
    pub fn difference(
        &self,
        processes: &mut Processes,
        source: &str,
        interpreted: &str,
    ) -> io::Result<Option<(String, String)>> {
        let outcome = self.run(processes, source)?;
        let expected = match self {
            Self::Hathi(_) => interpreted,
            Self::Php => interpreted.rsplit_once(FIGURES).map_or(interpreted, |(output, _)| output),
        };
        // Native code may do without some memory, but must not leave more behind.
        let bytes = |line: &str| line.strip_suffix(IN_USE)?.parse::<u64>().ok();
        let agree = |expected: &str, got: &str| expected == got || bytes(got).is_some() && bytes(got) < bytes(expected);
        let [expected, got] = [expected, &outcome].map(|text| text.split('\n').chain(["(the end)"]));
        Ok(expected.zip(got).find(|(expected, got)| !agree(expected, got)).map(|(a, b)| (a.into(), b.into())))
    }
}

/// Whether a program ran into a limit, which each mode may reach at another point.
pub fn hit_a_limit(outcome: &str) -> bool {
    ["Allowed memory size", "Maximum execution time", "Maximum call stack"].iter().any(|text| outcome.contains(text))
        || LIMITS.output.is_some_and(|limit| outcome.len() >= limit)
}
