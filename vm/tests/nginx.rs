//! `hathi -S` behind Debian's nginx, which the other tests do not need: `cargo test --workspace --test nginx`.

#[expect(dead_code, reason = "the other tests use the rest")]
#[path = "hathi/support.rs"]
mod support;

use std::io::BufReader;
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::time::Duration;
use support::{Client, Folder, Running, Server};

/// The configuration is the one in the manual, with the addresses of this test.
#[test]
fn several_servers_run_behind_nginx() {
    let script = "<?php echo $_SERVER['SERVER_PORT'], ' ', $_SERVER['HTTP_HOST'], ' ', $_POST['a'] ?? '';";
    let folder = Folder::with(&[("index.php", script)]);
    let mut servers = vec![Server::start(&folder, &[]), Server::start(&folder, &[])];
    let socket = std::env::temp_dir().join(format!("hathi-nginx-{}.sock", std::process::id()));
    let manual = include_str!("../../docs/server.md").split("```nginx").nth(1).unwrap().split("```").next().unwrap();
    let site = manual.replace("10.0.0.1:8000", &servers[0].address).replace("10.0.0.2:8000", &servers[1].address);
    let site = site.replace("listen 80;", &format!("listen unix:{};", socket.display()));
    let paths =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path {kind};")).concat();
    let config =
        format!("daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {paths} {site} }}");
    folder.write("nginx.conf", &config);
    let nginx = Command::new("/usr/sbin/nginx").args(["-e", "errors", "-c", "nginx.conf", "-p"]).arg(&folder.0).spawn();
    let mut nginx = Running(nginx.expect("Debian's nginx is installed"));
    let mut client = loop {
        match UnixStream::connect(&socket) {
            Ok(stream) => break Client(BufReader::new(stream)),
            Err(_) => assert!(nginx.0.try_wait().unwrap().is_none(), "nginx has ended"),
        }
        std::thread::sleep(Duration::from_millis(5));
    };
    std::fs::remove_file(socket).unwrap();

    let page_of = |server: &Server| format!("{} test b", server.address.split_once(':').unwrap().1);
    let mut post = || client.ask("POST /", &["Content-Type: application/x-www-form-urlencoded"], "a=b").body;
    assert_eq!([post(), post()], [page_of(&servers[0]), page_of(&servers[1])]);
    servers.remove(0);
    let survivor = page_of(&servers[0]).replace(" b", " ");
    (0..3).for_each(|_| assert_eq!(client.ask("GET /", &[], "").body, survivor));
}
