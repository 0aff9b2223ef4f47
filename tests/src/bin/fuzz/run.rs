//! Running a program, and comparing its outcome with the interpreter's.

use crate::child::{Child, FIGURES, IN_USE, LIMITS};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

#[derive(Clone, Debug)]
pub enum Runner {
    /// In a mode: `off`, `eager`, `warm`, `trace` or `exits:SEED`.
    Hathi(String),
    Php(PathBuf),
}

impl Runner {
    /// All that the program prints, and how its process ended.
    pub fn run(&self, child: &mut Child, source: &str) -> io::Result<String> {
        let outcome = match self {
            Self::Hathi(mode) => child.run(mode, source)?,
            Self::Php(path) => run_php(path, source)?,
        };
        Ok(outcome.escape_ascii().to_string().replace("\\n", "\n"))
    }

    /// The first line on which its outcome is not what the interpreter's calls for, as each has it.
    pub fn difference(
        &self,
        child: &mut Child,
        source: &str,
        interpreted: &str,
    ) -> io::Result<Option<(String, String)>> {
        let outcome = self.run(child, source)?;
        let expected = match self {
            Self::Hathi(_) => interpreted,
            Self::Php(_) => interpreted.rsplit_once(FIGURES).map_or(interpreted, |(output, _)| output),
        };
        // Native code may do without some memory, but must not leave more behind.
        let bytes = |line: &str| line.strip_suffix(IN_USE)?.parse::<u64>().ok();
        let agree = |expected: &str, got: &str| expected == got || bytes(got).is_some() && bytes(got) < bytes(expected);
        let [expected, got] = [expected, &outcome].map(|text| text.split('\n').chain(["(the end)"]));
        Ok(expected.zip(got).find(|(expected, got)| !agree(expected, got)).map(|(a, b)| (a.into(), b.into())))
    }
}

fn run_php(path: &Path, source: &str) -> io::Result<Vec<u8>> {
    let mut command = Command::new(path);
    command.args(["-n", "-dmemory_limit=64M", "-dmax_execution_time=20"]);
    let mut php = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    php.stdin.take().expect("it is piped").write_all(source.as_bytes())?;
    let ended = php.wait_with_output()?;
    let crash = if ended.status.code().is_none() { ended.status.to_string() } else { String::new() };
    Ok([ended.stdout, ended.stderr, crash.into()].concat())
}

/// Whether a program ran into a limit, which each mode may reach at another point.
pub fn hit_a_limit(outcome: &str) -> bool {
    ["Allowed memory size", "Maximum execution time", "Maximum call stack"].iter().any(|text| outcome.contains(text))
        || LIMITS.output.is_some_and(|limit| outcome.len() >= limit)
}
