//! From the path of a URL to a file under the document root.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const INDEXES: [&str; 2] = ["index.php", "index.html"];
const MAX_PATH_BYTES: usize = 4096;

#[derive(Clone, Default)]
pub struct Route {
    /// `None` if nothing answers to the path.
    pub file: Option<PathBuf>,
    /// The file's own path in a URL, or the whole path if there is no file.
    pub name: Vec<u8>,
    /// What follows the name.
    pub extra: Vec<u8>,
}

fn decode(path: &str) -> Vec<u8> {
    let (mut decoded, mut rest) = (Vec::with_capacity(path.len()), path.as_bytes());
    while let [first, after @ ..] = rest {
        let digit = |index: usize| char::from(*after.get(index)?).to_digit(16);
        let escaped = (*first == b'%').then(|| Some((digit(0)? * 16 + digit(1)?) as u8)).flatten();
        decoded.push(escaped.unwrap_or(*first));
        rest = &after[if escaped.is_some() { 2 } else { 0 }..];
    }
    decoded
}

/// Without `.`, `..` and doubled slashes, so that it cannot lead above the root.
fn normalize(path: &[u8]) -> Vec<u8> {
    let mut parts = Vec::new();
    for part in path.split(|&byte| byte == b'/') {
        match part {
            b"" | b"." => {}
            b".." => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    let end = (parts.is_empty() || path.ends_with(b"/")).then_some(b'/');
    parts.iter().flat_map(|part| b"/".iter().chain(*part)).copied().chain(end).collect()
}

impl Route {
    /// As on PHP, the longest part of the path that exists decides, and a folder stands for its index. `None` is a path
    /// that no file could have.
    pub fn find(root: &Path, path: &str) -> Option<Self> {
        let path = Some(normalize(&decode(path))).filter(|path| path.len() <= MAX_PATH_BYTES && !path.contains(&0))?;
        let (mut file, mut length, mut is_folder) = (root.to_owned(), 0, true);
        for part in path[1..].split(|&byte| byte == b'/').take_while(|part| !part.is_empty()) {
            let inner = file.join(OsStr::from_bytes(part));
            let Ok(status) = inner.metadata() else { break };
            (file, length, is_folder) = (inner, length + 1 + part.len(), status.is_dir());
        }
        let (name, extra) = path.split_at(length);
        if !is_folder {
            return Some(Self { file: Some(file), name: name.into(), extra: extra.into() });
        }
        Some(match INDEXES.into_iter().find(|index| file.join(index).is_file()) {
            Some(index) => Self {
                file: Some(file.join(index)),
                name: [name, b"/", index.as_bytes()].concat(),
                extra: if extra == b"/" { Vec::new() } else { extra.into() },
            },
            None => Self { name: path, ..Self::default() },
        })
    }

    pub fn script(&self) -> Option<&Path> {
        self.file.as_deref().filter(|file| is_script(file))
    }

    /// The file, if it may be sent as it is: it really lies in the root, is no script's source, and is not hidden.
    pub fn public_file(&self, root: &Path) -> Option<PathBuf> {
        let real = self.file.as_ref()?.canonicalize().ok().filter(|real| real.is_file() && !is_script(real))?;
        let is_hidden = |part: &OsStr| part.as_bytes().starts_with(b".") && part != ".well-known";
        (!real.strip_prefix(root).ok()?.iter().any(is_hidden)).then_some(real)
    }
}

fn is_script(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("php"))
}
