//! Every action but serving: each is one request that prints to standard output.

use crate::Failure;
use crate::console::Console;
use crate::options::{Action, Options, USAGE};
use hathi::{Context, Engine, Request, Script, Value, Vm};
use std::io::{IsTerminal, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

const STANDARD_INPUT: &str = "Standard input code";
const FAILED: u8 = 255;

const VERSION: &str = concat!(
    r#"echo 'PHP ', PHP_VERSION, " (cli)\n", 'Hathi "#,
    env!("CARGO_PKG_VERSION"),
    r#", a PHP engine in Rust', "\n";"#
);
const EXTENSIONS: &str = r#"$names = get_loaded_extensions(); natcasesort($names);
    echo "[PHP Modules]\n", implode("\n", $names), "\n\n[Zend Modules]\n\n";"#;
const INI_FILES: &str = r#"echo 'Loaded Configuration File:         ', php_ini_loaded_file() ?: '(none)', "\n",
    'Additional .ini files parsed:      ', php_ini_scanned_files() ?: "(none)\n";"#;

fn unreadable(path: &Path) -> String {
    format!("Could not open input file: {}", path.display())
}

fn read_script(path: Option<&Path>) -> Result<Script, Failure> {
    let Some(path) = path else {
        let mut source = Vec::new();
        std::io::stdin().read_to_end(&mut source)?;
        return Ok(Script::new(STANDARD_INPUT, source));
    };
    Ok(Script::read(path).map_err(|_| unreadable(path))?)
}

fn request<'a>(vm: &'a mut Vm, options: &Options) -> Request<'a> {
    let name = options.script.as_ref().map_or(STANDARD_INPUT.as_bytes(), |path| path.as_os_str().as_bytes());
    let arguments = [name].into_iter().chain(options.arguments.iter().map(|argument| argument.as_bytes()));
    let request = vm.request().output(Console).arguments(arguments);
    let request = if std::io::stdout().is_terminal() { request.unbuffered() } else { request };
    match options.script {
        Some(_) => request,
        None => request.server_variable("SCRIPT_FILENAME", "").server_variable("PATH_TRANSLATED", ""),
    }
}

pub fn run(engine: &Engine, options: &Options) -> Result<u8, Failure> {
    let mut vm = engine.vm();
    let request = request(&mut vm, options);
    let code = |code: &[u8]| Script::statements("Command line code", code);
    let status = match &options.action {
        Action::Script => request.run(&read_script(options.script.as_deref())?),
        Action::Code(source) => request.main(|php| php.run(&code(source))),
        Action::Lines => {
            let file = options.script.as_deref().map(|path| read_script(Some(path))).transpose()?;
            request.main(|php| for_each_line(php, options, file))
        }
        Action::Shell => request.main(|php| crate::shell::converse(php, engine)),
        Action::Lint => return lint(engine, options),
        Action::Show(function) => {
            let path = options.script.as_deref().unwrap_or(Path::new("php://stdin"));
            if options.script.is_some() && !path.is_file() {
                return Err(unreadable(path).into());
            }
            request.main(|php| {
                let path = php.bytes(path.as_os_str().as_bytes())?;
                let shown: Value = php.call(function, (path,))?;
                php.echo(shown.as_bytes().unwrap_or_default())
            })
        }
        Action::Describe(class, name) => return Ok(request.scope(|php| describe(php, class, name)).unwrap_or(FAILED)),
        Action::Info => request.main(|php| php.call("phpinfo", ())),
        Action::Extensions => request.main(|php| php.eval(EXTENSIONS)),
        Action::IniFiles => request.main(|php| php.eval(INI_FILES)),
        Action::Version => request.main(|php| php.eval(VERSION)),
        Action::Help | Action::Serve(_) => request.main(|php| php.echo(USAGE)),
    };
    Ok(status.unwrap_or(FAILED))
}

fn describe(php: &mut Context, class: &str, name: &[u8]) -> hathi::Result<u8> {
    let is_method = class == "ReflectionFunction" && name.windows(2).any(|pair| pair == b"::");
    let name = php.bytes(name)?;
    let subject = match is_method {
        true => php.call("ReflectionMethod::createFromMethodName", (name,)),
        false => php.construct(class, (name,)),
    };
    match subject {
        Ok(subject) => php.call::<()>("printf", ("%s\n", subject)).map(|()| 0),
        Err(error) => php.echo(format!("Exception: {}\n", error.message())).map(|()| 1),
    }
}

fn for_each_line(php: &mut Context, options: &Options, file: Option<Script>) -> hathi::Result<()> {
    let stage = |index: usize, name: &str| {
        let code = options.line_code[index].clone();
        code.map(|code| Script::statements(format!("Command line {name} code"), code))
    };
    let run = |php: &mut Context, script: &Option<Script>| script.as_ref().map_or(Ok(()), |script| php.run(script));
    run(php, &stage(0, "begin"))?;
    let (each, input) = (stage(1, "run").or(file), php.eval::<Value>("return STDIN;")?);
    for number in 1_i64.. {
        let line: Value = php.call("fgets", (&input,))?;
        if line.as_bytes().is_none() {
            break;
        }
        let line: Value = php.call("rtrim", (line, "\r\n"))?;
        php.set_global("argn", line)?;
        php.set_global("argi", number)?;
        run(php, &each)?;
    }
    run(php, &stage(2, "end"))
}

fn lint(engine: &Engine, options: &Options) -> Result<u8, Failure> {
    let paths = [options.script.as_deref()].into_iter().chain(options.arguments.iter().map(|path| Some(path.as_ref())));
    let (mut vm, mut status) = (engine.vm(), 0);
    for path in paths {
        let name = path.map_or(STANDARD_INPUT.as_bytes(), |path| path.as_os_str().as_bytes());
        let script = match path.map(|path| std::fs::read(path).map_err(|_| unreadable(path))) {
            None => read_script(None)?,
            Some(Ok(source)) => Script::new(name, source),
            Some(Err(problem)) => {
                eprintln!("{problem}");
                status = 1;
                continue;
            }
        };
        let is_valid = request(&mut vm, options).main(|php| php.check(&script)).is_ok();
        let verdict = if is_valid { "No syntax errors detected in " } else { "Errors parsing " };
        Console.write_all(&[verdict.as_bytes(), name, b"\n"].concat())?;
        if !is_valid && status == 0 {
            status = FAILED;
        }
    }
    Ok(status)
}
