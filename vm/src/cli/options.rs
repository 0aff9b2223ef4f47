//! The command line, as `php` reads it.

use crate::{Failure, jit};
use lexopt::prelude::*;
use std::ffi::OsString;
use std::num::NonZero;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

pub const USAGE: &str = "\
Usage: hathi [options] [-f] <file> [--] [args...]
       hathi [options] -r <code> [--] [args...]
       hathi [options] [-B <code>] [-R <code> | -F <file>] [-E <code>] [--] [args...]
       hathi [options] -S <host>:<port> [-t <folder>] [router]
       hathi [options] -a
       hathi [options] [-- args...]          reads the script from standard input

  -a               Start an interactive shell
  -c <path>        Read this ini file, or the php.ini in this folder
  -n               Read no other ini file
  -d name[=value]  Set an ini setting
  -f <file>        Run a file
  -r <code>        Run code that has no <?php
  -B, -E <code>    Run code before and after the lines of standard input
  -R <code>        Run code for each line, which is in $argn
  -F <file>        Run a file for each line
  -l               Only check the syntax of files
  -s               Show a file as highlighted HTML
  -w               Show a file without comments and spare whitespace
  -i               Show the configuration
  -m               List the extensions
  -v               Show the version
  -h               Show this help
  --ini            Show which ini files are read
  --rf, --rc, --re <name>  Describe a function, class or extension

  -S <host>:<port> Serve HTTP
  -t <folder>      Its document root (default: the working directory)
  -q               Do not log each request
  --workers <n>    Threads that run PHP (default: PHP_CLI_SERVER_WORKERS, or one for each core)
  --timeout <s>    Seconds on the clock that a request may take, or 0 (default: 300)

  --jit=<kind>                   What to compile to native code: auto, function, trace or off
  --jit-test=<mode>              eager, warm, exits[:seed] or stall
  --jit-stats=<file>             Write the JIT's counters as JSON at exit
  --jit-log=<filter>             Log the JIT's events to standard error: info, debug or trace
  --jit-log-json                 Log them as JSON, one to a line
  --jit-report                   Say at exit what the JIT did, and what held it back
  --dashboard=[<host>:]<port>    Serve a live page about the JIT, and /metrics
  --trace-file=<file>            Write the JIT's jobs and exits as a trace for Perfetto
  --otlp=<url>                   Send them to an OpenTelemetry collector, in a build with that feature
  --jitdump=<folder>             Write native code there, for perf inject --jit
  --perf-map                     Name native code for perf, in /tmp/perf-<pid>.map
";

#[derive(Default, PartialEq)]
pub enum Action {
    #[default]
    Script,
    Code(Vec<u8>),
    Lines,
    Shell,
    Lint,
    /// Prints what a built-in function makes of the script's file.
    Show(&'static str),
    /// Prints an instance of a reflection class.
    Describe(&'static str, Vec<u8>),
    Info,
    Extensions,
    IniFiles,
    Version,
    Help,
    Serve(String),
}

#[derive(Default)]
pub struct Options {
    pub action: Action,
    /// Also the router of `-S`, and the file of `-F`.
    pub script: Option<PathBuf>,
    pub arguments: Vec<OsString>,
    /// What `-B`, `-R` and `-E` gave.
    pub line_code: [Option<Vec<u8>>; 3],
    pub ini_path: Option<PathBuf>,
    pub skips_ini_files: bool,
    pub definitions: Vec<Vec<u8>>,
    pub root: Option<PathBuf>,
    pub is_quiet: bool,
    pub workers: Option<NonZero<usize>>,
    pub timeout: Option<u64>,
    pub jit: jit::JitOptions,
}

impl Options {
    pub fn parse() -> Result<Self, Failure> {
        let mut options = Self::default();
        match options.read(&mut lexopt::Parser::from_env()) {
            Ok(()) => Ok(options),
            Err(error) => Err(format!("hathi: {error}\nTry 'hathi -h' for the options.").into()),
        }
    }

    fn choose(&mut self, action: Action) -> Result<(), lexopt::Error> {
        let runs_code = |action: &Action| matches!(action, Action::Code(_) | Action::Lines | Action::Shell);
        if self.action != action && runs_code(&action) && runs_code(&self.action) {
            return Err("Either execute direct code, process stdin or use a file.".into());
        }
        self.action = action;
        Ok(())
    }

    fn read(&mut self, parser: &mut lexopt::Parser) -> Result<(), lexopt::Error> {
        let bytes = |parser: &mut lexopt::Parser| parser.value().map(OsString::into_vec);
        // After `--`, even the first word is an argument of the script.
        while parser.try_raw_args().and_then(|mut rest| rest.next_if(|word| word == "--")).is_none() {
            let Some(argument) = parser.next()? else { break };
            match argument {
                Short('a') | Long("interactive") => self.choose(Action::Shell)?,
                Short('c') | Long("php-ini") => self.ini_path = Some(parser.value()?.into()),
                Short('n') | Long("no-php-ini") => self.skips_ini_files = true,
                Short('d') | Long("define") => self.definitions.push(bytes(parser)?),
                Short('f') | Long("file") => self.script = Some(parser.value()?.into()),
                Short('r') | Long("run") => self.choose(Action::Code(bytes(parser)?))?,
                Short(letter @ ('B' | 'R' | 'E' | 'F')) => {
                    match "BRE".find(letter) {
                        Some(stage) => self.line_code[stage] = Some(bytes(parser)?),
                        None => self.script = Some(parser.value()?.into()),
                    }
                    self.choose(Action::Lines)?;
                }
                Short('l') | Long("syntax-check") => self.action = Action::Lint,
                Short('s') | Long("syntax-highlight") => self.action = Action::Show("highlight_file"),
                Short('w') | Long("strip") => self.action = Action::Show("php_strip_whitespace"),
                Long("rf") => self.action = Action::Describe("ReflectionFunction", bytes(parser)?),
                Long("rc") => self.action = Action::Describe("ReflectionClass", bytes(parser)?),
                Long("re") => self.action = Action::Describe("ReflectionExtension", bytes(parser)?),
                Short('i') | Long("info") => self.action = Action::Info,
                Short('m') | Long("modules") => self.action = Action::Extensions,
                Long("ini") => self.action = Action::IniFiles,
                Short('v') | Long("version") => self.action = Action::Version,
                Short('h' | '?') | Long("help") => self.action = Action::Help,
                Short('S') | Long("server") => self.action = Action::Serve(parser.value()?.string()?),
                Short('t') | Long("docroot") => self.root = Some(parser.value()?.into()),
                Short('q') | Long("no-header") => self.is_quiet = true,
                Long("workers") => self.workers = Some(parser.value()?.parse()?),
                Long("timeout") => self.timeout = Some(parser.value()?.parse()?),
                Short('C' | 'e' | 'H') => {}
                Long("jit") => self.jit.regions = Some(parser.value()?.parse_with(jit::parse_regions)?),
                Long("jit-test") => self.jit.test_mode = Some(parser.value()?.parse_with(jit::parse_test)?),
                Long("jit-stats") => self.jit.stats = Some(parser.value()?.into()),
                Long("jit-log") => self.jit.log = Some(parser.value()?.string()?),
                Long("jit-log-json") => self.jit.logs_json = true,
                Long("jit-report") => self.jit.reports = true,
                Long("dashboard") => self.jit.dashboard = Some(parser.value()?.string()?),
                Long("trace-file") => self.jit.trace_file = Some(parser.value()?.into()),
                Long("otlp") => self.jit.otlp = Some(parser.value()?.string()?),
                Long("jitdump") => self.jit.jitdump = Some(parser.value()?.into()),
                Long("perf-map") => self.jit.perf_map = true,
                Value(router) if matches!(self.action, Action::Serve(_)) && self.script.is_none() => {
                    self.script = Some(router.into());
                }
                Value(word) if !matches!(self.action, Action::Serve(_)) => {
                    match self.script.is_none() && !matches!(self.action, Action::Code(_) | Action::Lines) {
                        true => self.script = Some(word.into()),
                        false => self.arguments.push(word),
                    }
                    break;
                }
                _ => return Err(argument.unexpected()),
            }
        }
        if self.script.is_some() && matches!(self.action, Action::Code(_)) {
            return Err("Either execute direct code, process stdin or use a file.".into());
        }
        self.arguments.extend(parser.raw_args()?);
        Ok(())
    }
}
