//! Opening `http://` URLs, against a server on loopback that gives set answers.

use hathi::{Engine, Grants};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

/// The result of the code, in which `$url` is the server, and the requests that took the answers.
fn exchange(answers: &'static [&str], code: &str) -> (String, Vec<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let code = format!("return (function ($url) {{ {code} }})('http://{address}');");
    let serve = move |answer: &&str| {
        let (mut peer, mut request) = (BufReader::new(listener.accept().unwrap().0), String::new());
        while peer.read_line(&mut request).unwrap() > 2 {}
        let length = request.lines().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
        peer.by_ref().take(length.unwrap_or(0)).read_to_string(&mut request).unwrap();
        peer.get_mut().write_all(answer.replace("PORT", address.split_once(':').unwrap().1).as_bytes()).unwrap();
        request.replace(&address, "HOST").replace("\r\n", "|")
    };
    let server = std::thread::spawn(move || answers.iter().map(serve).collect());
    let mut vm = Engine::default().vm();
    let result = vm.request().grants(Grants::default().with_network()).scope(|php| php.eval(code)).unwrap();
    (result, server.join().unwrap())
}

#[test]
fn a_post_is_redirected_and_its_answer_dechunked() {
    let answers = &[
        "HTTP/1.1 307 Again\r\nLocation: c?d\r\n\r\n",
        "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 303 See\r\nLocation: /e\r\n\r\n",
        "HTTP/1.1 200 OK\r\nA: b\r\n c\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n",
    ];
    let (result, requests) = exchange(
        answers,
        r#"$options = ['method' => 'POST', 'content' => 'x=1', 'header' => "Content-Type: a/b\r\nX: y\r\n"];
        $body = file_get_contents("$url/a/b", context: stream_context_create(['http' => $options]));
        return "$body " . implode('|', array_slice($http_response_header ?? [], -3));"#,
    );
    assert_eq!(result, "hello Location: /e|HTTP/1.1 200 OK|A: b c");
    let post = "HTTP/1.1|Host: HOST|Connection: close|Content-Length: 3|Content-Type: a/b|X: y||x=1";
    let get = "GET /e HTTP/1.1|Host: HOST|Connection: close|X: y||".into();
    assert_eq!(requests, [format!("POST /a/b {post}"), format!("POST /a/c?d {post}"), get]);
}

#[test]
fn an_error_fails_unless_it_is_asked_for() {
    const GONE: &str = "HTTP/1.1 410 Gone\r\nA: 1\r\nA: 2\r\n\r\nsorry";
    let (result, _) = exchange(
        &[GONE; 3],
        "$lenient = stream_context_create(['http' => ['ignore_errors' => true]]);
        return json_encode([@fopen($url, 'r'), http_get_last_response_headers()[1],
            file_get_contents($url, context: $lenient), get_headers($url, true)['A']]);",
    );
    assert_eq!(result, r#"[false,"A: 1","sorry",["1","2"]]"#);
}

#[test]
fn redirections_end_and_stay_on_the_web() {
    const CIRCLE: &str = "HTTP/1.1 302 Found\r\nLocation: /\r\n\r\n";
    let (result, _) = exchange(
        &[CIRCLE, CIRCLE, "HTTP/1.1 302 Found\r\nLocation: data://text/plain,a\r\n\r\n"],
        r#"$open = fn(...$all) => @fopen(...$all) ?: substr(strrchr(error_get_last()['message'], ':'), 2);
        $brief = stream_context_create(['http' => ['max_redirects' => 2]]);
        return implode('|', [$open($url, 'r', false, $brief), $open($url, 'r'), $open("$url/\r\nA", 'r')]);"#,
    );
    assert_eq!(result, "Redirection limit reached, aborting|operation failed|operation failed");
}

#[test]
fn credentials_stay_with_their_origin() {
    let (_, requests) = exchange(
        &["HTTP/1.1 302 Found\r\nLocation: http://localhost:PORT/\r\n\r\n", "HTTP/1.1 200 OK\r\n\r\n"],
        r#"$options = ['header' => ['Cookie: a=b', 'Authorization: Bearer c', 'X: y']];
        return file_get_contents($url, context: stream_context_create(['http' => $options]));"#,
    );
    assert!(requests[0].ends_with("|Cookie: a=b|Authorization: Bearer c|X: y||"), "{requests:?}");
    assert!(requests[1].ends_with("|Connection: close|X: y||"), "{requests:?}");
}
