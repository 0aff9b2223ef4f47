//! PHP itself. It starts once and forks for each program, since starting takes it longer than running one.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use tempfile::NamedTempFile;

/// The other side is `fork.php`, which ends when the socket closes. Both sides share the position in each file.
pub struct Reference {
    socket: UnixStream,
    script: File,
    output: File,
    _prepended: NamedTempFile,
}

impl Reference {
    pub fn start(php: &Path) -> io::Result<Self> {
        let mut prepended = NamedTempFile::new()?;
        prepended.write_all(include_bytes!("fork.php"))?;
        let ((socket, far_end), script, output) = (UnixStream::pair()?, tempfile::tempfile()?, tempfile::tempfile()?);
        Command::new(php)
            .args(["-n", "-dmemory_limit=64M", "-dmax_execution_time=20"])
            .arg(format!("-dauto_prepend_file={}", prepended.path().display()))
            .stdin(script.try_clone()?)
            .stdout(output.try_clone()?)
            .stderr(OwnedFd::from(far_end))
            .spawn()?;
        Ok(Self { socket, script, output, _prepended: prepended })
    }

    /// What the program prints, and the signal if one ends it.
    pub fn run(&mut self, source: &str) -> io::Result<Vec<u8>> {
        for (file, content) in [(&mut self.script, source), (&mut self.output, "")] {
            file.set_len(0)?;
            file.write_all_at(content.as_bytes(), 0)?;
            file.rewind()?;
        }
        let (mut status, mut outcome) = ([0; _], Vec::new());
        let answered = self.socket.write_all(b"!").and_then(|()| self.socket.read_exact(&mut status));
        answered.map_err(|_| io::Error::other("PHP ended early: it needs the pcntl extension"))?;
        self.output.rewind()?;
        self.output.read_to_end(&mut outcome)?;
        let status = ExitStatus::from_raw(i32::from_ne_bytes(status));
        if status.signal().is_some() {
            write!(outcome, "{status}")?;
        }
        Ok(outcome)
    }
}
