//! `hathi -S`, on loopback.

use crate::support::{Folder, Server};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::time::Duration;

/// Prints, and then waits until the file `go` exists.
const WAITING: &str = "<?php echo 'a'; flush(); while (!file_exists('go')) usleep(1000); echo 'b';";

#[test]
fn paths_lead_to_scripts() {
    let show = "<?php echo $_SERVER['SCRIPT_NAME'], '|', $_SERVER['PATH_INFO'] ?? '-', '|', basename(getcwd());";
    let folder = Folder::with(&[("www/app/index.php", show), ("www/app/b c.php", show), ("www/empty/x", "")]);
    let server = Server::start(&folder, &["-t", "www"]);
    assert_eq!(server.get("/app/").summary(), (200, "/app/index.php|-|app"));
    assert_eq!(server.get("/app/users/7.json?x").summary(), (200, "/app/index.php|/users/7.json|app"));
    assert_eq!(server.get("//app/./b%20c.php/d%2Fe").summary(), (200, "/app/b c.php|/d/e|app"));
    assert_eq!(["/", "/empty/", "/a%00"].map(|path| server.get(path).status), [404, 404, 400]);
}

#[test]
fn static_files_stay_inside_the_root() {
    let big = "0123456789".repeat(50_000);
    let files = [("www/a.css", "b{}"), ("www/big", &big), ("www/.env", "x"), ("www/a.php", "<?php"), ("secret", "x")];
    let folder = Folder::with(&files);
    std::os::unix::fs::symlink("../secret", folder.0.join("www/out")).unwrap();
    std::os::unix::fs::symlink("a.php", folder.0.join("www/source.txt")).unwrap();
    let server = Server::start(&folder, &["-t", "www"]);
    let style = server.get("/a.css");
    assert_eq!((style.summary(), style.headers("content-type")), ((200, "b{}"), vec!["text/css; charset=UTF-8"]));
    assert!(server.get("/big").body == big);
    for path in ["/../secret", "/%2e%2e%2fsecret", "/out", "/.env", "/source.txt"] {
        assert_eq!(server.get(path).status, 404, "{path}");
    }
    assert_eq!(server.connect().ask("DELETE /a.css", &[], "").status, 405);
}

#[test]
fn a_router_sees_every_request_and_may_decline() {
    let router =
        "<?php if (is_file('.' . $_SERVER['REQUEST_URI'])) return false; echo PHP_SAPI, $_SERVER['REQUEST_URI'];";
    let folder = Folder::with(&[("router.php", router), ("a.txt", "text"), ("a.php", "<?php echo 'script';")]);
    let server = Server::start(&folder, &["router.php"]);
    assert_eq!(["/x", "/a.txt", "/a.php"].map(|path| server.get(path).body), ["cli-server/x", "text", "script"]);
}

#[test]
fn scripts_set_the_head() {
    let folder = Folder::with(&[
        ("a.php", "<?php header('X-A: 1'); header('x-a: 2'); header('X-B: 1'); header('X-B: 2', false); header('X-C: 1');
            header_remove('x-c'); header('Content-Type: text/plain'); header('Content-Length: 99'); http_response_code(418);
            @header(\"X-D: 1\\r\\nX-E: 1\"); echo 'a'; @header('X-Late: 1'); var_export(headers_sent());"),
        ("moved.php", "<?php header('Location: /a.php');"),
        ("cookie.php", "<?php setcookie('a', 'b c;', ['path' => '/', 'httponly' => true, 'samesite' => 'Lax']); setcookie('gone');"),
    ]);
    let server = Server::start(&folder, &[]);
    let answer = server.get("/a.php");
    assert_eq!(answer.summary(), (418, "atrue"));
    assert_eq!(
        ["x-a", "x-b", "content-type"].map(|name| answer.headers(name)),
        [vec!["2"], vec!["1", "2"], vec!["text/plain;charset=UTF-8"]]
    );
    assert!(["x-c", "x-d", "x-e", "x-late"].iter().all(|name| answer.headers(name).is_empty()));
    assert_eq!(server.get("/moved.php").status, 302);
    let cookies = [
        "a=b%20c%3B; path=/; HttpOnly; SameSite=Lax",
        "gone=deleted; expires=Thu, 01 Jan 1970 00:00:01 GMT; Max-Age=0",
    ];
    assert_eq!(server.get("/cookie.php").headers("set-cookie"), cookies);
}

#[test]
fn one_connection_serves_many_fresh_requests() {
    let folder =
        Folder::with(&[("index.php", "<?php class A { static $n = 0; } echo ++A::$n, str_repeat('x', $_GET['n']);")]);
    let server = Server::start(&folder, &[]);
    let mut client = server.connect();
    for length in [0, 1_000_000, 5] {
        client.request(&format!("HEAD /?n={length}"), &[], "");
        assert_eq!(client.head().status, 200);
        assert!(client.ask(&format!("GET /?n={length}"), &[], "").body == format!("1{}", "x".repeat(length)));
    }
}

#[test]
fn errors_go_to_the_log_unless_asked() {
    let folder = Folder::with(&[("index.php", "<?php throw new Error('<secret>');")]);
    let mut server = Server::start(&folder, &[]);
    assert_eq!(server.get("/").summary(), (500, ""));
    assert!(server.next_log_line().contains("PHP Fatal error:  Uncaught Error: <secret>"));
    assert!(Server::start(&folder, &["-d", "display_errors=1"]).get("/").body.contains("&lt;secret&gt;"));
}

#[test]
fn too_much_is_refused() {
    let folder = Folder::with(&[("index.php", "<?php echo 'ok';"), ("slow.php", "<?php sleep(100000);")]);
    let server = Server::start(&folder, &["-d", "post_max_size=1K", "--timeout", "1"]);
    let status = |text: &str| {
        let mut client = server.connect();
        client.send(text);
        client.head().status
    };
    assert_eq!(status("POST / HTTP/1.1\r\nContent-Length: 1025\r\n\r\n"), 413);
    assert_eq!(
        status(&format!("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n401\r\n{}\r\n", "x".repeat(1025))),
        413
    );
    assert_eq!(status(&format!("GET / HTTP/1.1\r\nX: {}", "x".repeat(65536 - 19))), 431);
    assert_eq!(status("nonsense\r\n\r\n"), 400);
    assert_eq!(server.get("/slow.php").status, 500);
    assert_eq!(server.connect().ask("POST /", &[], &"x".repeat(1024)).summary(), (200, "ok"));
}

#[test]
fn workers_run_side_by_side_and_output_streams() {
    let folder = Folder::with(&[("wait.php", WAITING), ("go.php", "<?php touch('go');")]);
    let server = Server::start(&folder, &[]);
    let mut waiting = server.connect();
    waiting.request("GET /wait.php", &[], "");
    assert_eq!((waiting.head().status, waiting.chunk()), (200, Some("a".into())));
    server.get("/go.php");
    assert_eq!([waiting.chunk(), waiting.chunk()], [Some("b".into()), None]);
}

#[test]
fn files_are_sent_while_every_worker_is_busy() {
    let folder = Folder::with(&[("index.php", WAITING), ("a.txt", "text")]);
    let server = Server::start(&folder, &[]);
    let mut waiting = [server.connect(), server.connect()];
    for client in &mut waiting {
        client.request("GET /", &[], "");
        assert_eq!((client.head().status, client.chunk()), (200, Some("a".into())));
    }
    assert_eq!(server.get("/a.txt").summary(), (200, "text"));
    folder.write("go", "");
    assert_eq!(waiting.map(|mut client| client.chunk()), [Some("b".into()), Some("b".into())]);
}

#[test]
fn a_last_answer_is_whole_and_ends_the_connection() {
    let folder = Folder::with(&[("index.php", "<?php echo str_repeat('x', $_GET['n']);")]);
    let server = Server::start(&folder, &[]);
    for length in [0, 5, 60_000, 1_000_000] {
        let mut client = server.connect();
        assert!(client.ask(&format!("GET /?n={length}"), &["Connection: close"], "").body == "x".repeat(length));
        assert_eq!(std::io::read_to_string(client.0).unwrap().trim(), "");
    }
}

#[test]
fn a_lost_client_ends_its_script() {
    let script = "<?php register_shutdown_function(fn () => error_log('aborted: ' . connection_aborted()));
        while (true) { echo str_repeat('x', 1000); flush(); }";
    let folder = Folder::with(&[("index.php", script)]);
    let mut server = Server::start(&folder, &[]);
    let mut client = server.connect();
    client.request("GET /", &[], "");
    client.head();
    drop(client);
    assert!(server.next_log_line().ends_with("aborted: 1\n"));
}

#[test]
fn stopping_lets_requests_finish() {
    let folder = Folder::with(&[("index.php", WAITING)]);
    let mut server = Server::start(&folder, &[]);
    let mut client = server.connect();
    client.request("GET /", &[], "");
    assert_eq!((client.head().status, client.chunk()), (200, Some("a".into())));
    kill(Pid::from_raw(server.process.0.id() as i32), Signal::SIGTERM).unwrap();
    while std::net::TcpStream::connect(&server.address).is_ok() {
        std::thread::sleep(Duration::from_millis(5));
    }
    folder.write("go", "");
    assert_eq!([client.chunk(), client.chunk()], [Some("b".into()), None]);
    assert!(server.process.0.wait().unwrap().success());
}
