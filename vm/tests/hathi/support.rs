//! Scratch folders, and a server with a plain client for it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

/// A folder of files, removed afterwards.
pub struct Folder(pub PathBuf);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("{}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
        std::fs::create_dir_all(&path).unwrap();
        let folder = Self(path.canonicalize().unwrap());
        files.iter().for_each(|(name, contents)| folder.write(name, contents));
        folder
    }

    pub fn write(&self, name: &str, contents: &str) {
        std::fs::create_dir_all(self.0.join(name).parent().unwrap()).unwrap();
        std::fs::write(self.0.join(name), contents).unwrap();
    }

    /// The `hathi` command, started here with no configuration from the environment.
    pub fn hathi(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hathi"));
        command.args(arguments).current_dir(&self.0).env_remove("PHPRC").env_remove("PHP_INI_SCAN_DIR");
        command
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        _ = std::fs::remove_dir_all(&self.0);
    }
}

/// A child process that is killed afterwards.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub struct Server {
    pub process: Running,
    pub address: String,
    log: BufReader<ChildStderr>,
}

impl Server {
    pub fn start(folder: &Folder, arguments: &[&str]) -> Self {
        let mut command = folder.hathi(&["-q", "--workers", "2", "-S", "127.0.0.1:0"]);
        let mut process = Running(command.args(arguments).stderr(Stdio::piped()).spawn().unwrap());
        let log = BufReader::new(process.0.stderr.take().unwrap());
        let mut server = Self { process, address: String::new(), log };
        let greeting = server.next_log_line();
        server.address = greeting.split_once("http://").unwrap().1.split_once(')').unwrap().0.into();
        server
    }

    pub fn next_log_line(&mut self) -> String {
        let mut line = String::new();
        self.log.read_line(&mut line).unwrap();
        line
    }

    pub fn connect(&self) -> Client<TcpStream> {
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        Client(BufReader::new(stream))
    }

    pub fn get(&self, target: &str) -> Answer {
        self.connect().ask(&format!("GET {target}"), &[], "")
    }
}

pub struct Client<S>(pub BufReader<S>);

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    /// With names in lower case.
    headers: Vec<(String, String)>,
    pub body: String,
}

impl Answer {
    pub fn headers(&self, name: &str) -> Vec<&str> {
        self.headers.iter().filter(|header| header.0 == name).map(|header| header.1.as_str()).collect()
    }

    pub fn summary(&self) -> (u16, &str) {
        (self.status, &self.body)
    }
}

impl<S: Read + Write> Client<S> {
    pub fn send(&mut self, text: &str) {
        self.0.get_mut().write_all(text.as_bytes()).unwrap();
    }

    /// `start` is the method and the target.
    pub fn request(&mut self, start: &str, headers: &[&str], body: &str) {
        let headers: String = headers.iter().flat_map(|header| [header, "\r\n"]).collect();
        self.send(&format!("{start} HTTP/1.1\r\nHost: test\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len()));
    }

    pub fn ask(&mut self, start: &str, headers: &[&str], body: &str) -> Answer {
        self.request(start, headers, body);
        self.answer()
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        self.0.read_line(&mut line).unwrap();
        line.trim_end().into()
    }

    fn text(&mut self, length: usize) -> String {
        let mut bytes = vec![0; length];
        self.0.read_exact(&mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    }

    pub fn head(&mut self) -> Answer {
        let status = self.line().split(' ').nth(1).unwrap().parse().unwrap();
        let header = || self.line().split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
        Answer { status, headers: std::iter::from_fn(header).collect(), body: String::new() }
    }

    /// `None` after the last.
    pub fn chunk(&mut self) -> Option<String> {
        let length = usize::from_str_radix(&self.line(), 16).unwrap();
        let chunk = self.text(length);
        self.line();
        (length > 0).then_some(chunk)
    }

    pub fn answer(&mut self) -> Answer {
        let mut answer = self.head();
        answer.body = match answer.headers("content-length").first() {
            Some(length) => self.text(length.parse().unwrap()),
            None => std::iter::from_fn(|| self.chunk()).collect(),
        };
        answer
    }
}
