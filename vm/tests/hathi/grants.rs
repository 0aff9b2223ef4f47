//! What a script may touch.

use crate::support::Folder;
use hathi::{Engine, Grants};
use std::net::TcpListener;

/// Whether the expression gives something true, without throwing.
fn works(folder: &Folder, grants: &Grants, expression: &str) -> bool {
    let code = format!("try {{ return (bool) ({expression}); }} catch (Exception) {{ return false; }}");
    let mut vm = Engine::default().vm();
    vm.request().grants(grants.clone()).directory(&folder.0).scope(|php| php.eval(code)).unwrap()
}

#[test]
fn nothing_is_granted_by_default() {
    let (folder, listener) = (Folder::with(&[("a.php", "<?php return 1;")]), TcpListener::bind("127.0.0.1:0").unwrap());
    let connect = format!("stream_socket_client('tcp://{}')", listener.local_addr().unwrap());
    for expression in [
        "file_get_contents('a.php')",
        "file_get_contents('php://filter/resource=a.php')",
        "include 'a.php'",
        "file_exists('a.php')",
        "md5_file('a.php')",
        "highlight_file('a.php', true)",
        "new SplFileObject('a.php')",
        "new DirectoryIterator('.')",
        "glob('*')",
        "getcwd()",
        "touch('new')",
        "error_log('x', 3, 'log')",
        "tmpfile()",
        "fopen('php://stderr', 'w')",
        "shell_exec('echo 1')",
        "proc_open(['true'], [], $pipes)",
        "getenv('PATH')",
        "$_ENV",
        "isset($_SERVER['PATH'])",
        "gethostname()",
        "stream_socket_server('tcp://127.0.0.1:0')",
        &connect,
    ] {
        assert!(!works(&folder, &Grants::default(), expression), "{expression} needs a grant");
        assert!(works(&folder, &Grants::all(), expression), "{expression} works when granted");
    }
}

#[test]
fn a_granted_folder_cannot_be_left() {
    let folder = Folder::with(&[("in/a", "a"), ("in-not/b", "b"), ("secret", "s")]);
    std::os::unix::fs::symlink("../secret", folder.0.join("in/link")).unwrap();
    std::os::unix::fs::symlink("../new", folder.0.join("in/dangling")).unwrap();
    let grants = Grants::default().write(folder.0.join("in")).unwrap();
    for expression in
        ["file_get_contents('in/../in/a')", "mkdir('in/x/y', recursive: true)", "rename('in/a', 'in/x/a')"]
    {
        assert!(works(&folder, &grants, expression), "{expression}");
    }
    for expression in [
        "file_get_contents('in/../secret')",
        "file_get_contents('in-not/b')",
        "file_get_contents('in/link')",
        "include 'in/link'",
        "file_put_contents('in/dangling', 'x')",
        "symlink('..', 'in/up') && file_get_contents('in/up/secret')",
        "link('secret', 'in/hard')",
        "rename('in/x/a', 'moved')",
        "chdir('in') && chdir('..')",
    ] {
        assert!(!works(&folder, &grants, expression), "{expression}");
    }
}

#[test]
fn reading_does_not_allow_writing() {
    let folder = Folder::with(&[("a", "a")]);
    let grants = Grants::default().read(&folder.0).unwrap();
    assert!(works(&folder, &grants, "file_get_contents('a')"));
    for expression in ["fopen('a', 'r+')", "unlink('a')", "chmod('a', 0)", "mkdir('b')"] {
        assert!(!works(&folder, &grants, expression), "{expression}");
    }
}

#[test]
fn open_basedir_only_narrows() {
    let folder = Folder::with(&[("in/a", "a"), ("b", "b")]);
    let after =
        |expression| works(&folder, &Grants::all(), &format!("[ini_set('open_basedir', 'in'), {expression}][1]"));
    assert!(after("is_file('in/a')"));
    assert!(!after("is_file('b')"));
    assert!(!after("[ini_set('open_basedir', '/'), ini_restore('open_basedir'), is_file('b')][2]"));
}
