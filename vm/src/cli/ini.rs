//! The settings of ini files and of `-d`. PHP's own `parse_ini_string()` reads them, in a request of their own.

use crate::Failure;
use crate::options::Options;
use hathi::{Context, Engine, Value};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub type Settings = Vec<(Vec<u8>, Vec<u8>)>;

/// The file that `-c` or `PHPRC` names or holds.
fn main_file(options: &Options) -> Result<Option<PathBuf>, Failure> {
    let inside = |path: PathBuf| match path.is_dir() {
        true => ["php-cli.ini", "php.ini"].into_iter().find_map(|name| path.join(name).canonicalize().ok()),
        false => path.canonicalize().ok(),
    };
    Ok(match &options.ini_path {
        Some(path) if !path.exists() => return Err(format!("Could not open ini file: {}", path.display()).into()),
        Some(path) => inside(path.clone()),
        None => std::env::var_os("PHPRC").filter(|_| !options.skips_ini_files).and_then(|path| inside(path.into())),
    })
}

/// The `.ini` files in the folders of `PHP_INI_SCAN_DIR`, each folder's in the order of their names.
fn scanned_files(options: &Options) -> Vec<PathBuf> {
    let list = std::env::var_os("PHP_INI_SCAN_DIR").filter(|_| !options.skips_ini_files);
    let files_in = |folder: PathBuf| {
        let mut files: Vec<_> = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        files.retain(|file| file.extension().is_some_and(|extension| extension == "ini") && file.is_file());
        files.sort();
        files
    };
    list.iter().flat_map(std::env::split_paths).flat_map(files_in).collect()
}

/// The line of an ini file that a `-d` stands for. A value that begins with punctuation is taken literally.
fn line_of(definition: &[u8]) -> Vec<u8> {
    match definition.iter().position(|&byte| byte == b'=').map(|at| definition.split_at(at + 1)) {
        None => [definition, b"=1\n"].concat(),
        Some((name, value @ [first, ..])) if !first.is_ascii_alphanumeric() && !b"\"'".contains(first) => {
            [name, b"\"", value, b"\"\n"].concat()
        }
        Some(_) => [definition, b"\n"].concat(),
    }
}

fn parse(php: &mut Context, text: &[u8], origin: &Path, settings: &mut Settings) -> hathi::Result<()> {
    let text = php.bytes(text)?;
    let table: Value = php.call("parse_ini_string", (text,))?;
    let Some(entries) = table.entries() else {
        let problem: String = php.eval("return error_get_last()['message'];")?;
        eprintln!("PHP:  {}", problem.trim_end().replace(" in Unknown ", &format!(" in {} ", origin.display())));
        return Ok(());
    };
    settings.extend(entries.filter_map(|(name, value)| Some((name.as_bytes()?.into(), value.as_bytes()?.into()))));
    Ok(())
}

pub fn settings(options: &Options) -> Result<Settings, Failure> {
    let (main, scanned) = (main_file(options)?, scanned_files(options));
    let mut settings = Settings::new();
    if main.is_none() && scanned.is_empty() && options.definitions.is_empty() {
        return Ok(settings);
    }
    let mut texts = Vec::new();
    for file in main.iter().chain(&scanned) {
        let text = std::fs::read(file).map_err(|error| format!("Could not read {}: {error}", file.display()))?;
        texts.push((text, file.as_path()));
    }
    texts.extend(options.definitions.iter().map(|definition| (line_of(definition), Path::new("Unknown"))));
    let mut vm = Engine::builder().trusted().ini("display_errors", "0").build()?.vm();
    vm.request().scope(|php| texts.iter().try_for_each(|(text, origin)| parse(php, text, origin, &mut settings)))?;

    settings.extend(main.map(|file| ("cfg_file_path".into(), file.as_os_str().as_bytes().into())));
    if !scanned.is_empty() {
        let names: Vec<_> = scanned.iter().map(|file| file.as_os_str().as_bytes()).collect();
        settings.push(("cfg_scanned_files".into(), [names.join(&b",\n"[..]), vec![b'\n']].concat()));
    }
    Ok(settings)
}
