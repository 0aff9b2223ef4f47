//! What a request's query, headers, cookies and body become.

use crate::support::{Folder, Server};

const MULTIPART: &str = "Content-Type: multipart/form-data; boundary=\"X\"";

/// The JSON of an expression, in answer to a request.
fn json(folder: &Folder, expression: &str, start: &str, headers: &[&str], body: &str) -> String {
    folder.write("index.php", &format!("<?php echo json_encode({expression}, JSON_UNESCAPED_SLASHES);"));
    let settings = ["-d", "upload_max_filesize=10", "-d", &format!("upload_tmp_dir={}", folder.0.display())];
    Server::start(folder, &settings).connect().ask(start, headers, body).body
}

fn parts(parts: &[(&str, &str)]) -> String {
    let part = |(disposition, contents): &(&str, &str)| {
        format!("--X\r\nContent-Disposition: form-data; {disposition}\r\n\r\n{contents}\r\n")
    };
    parts.iter().map(part).collect::<String>() + "--X--\r\n"
}

#[test]
fn queries_forms_and_cookies_fill_the_superglobals() {
    let headers = [
        "Content-Type: application/x-www-form-urlencoded; charset=UTF-8",
        "Cookie: c=1; c=2; d[e]=%20+",
        "Cookie: ..Host-f=1",
    ];
    let shown = "[$_GET, $_POST, $_COOKIE, $_REQUEST['a'], file_get_contents('php://input')]";
    assert_eq!(
        json(&Folder::with(&[]), shown, "POST /?a[x]=1&b.c=+", &headers, "a[y]=2"),
        r#"[{"a":{"x":"1"},"b_c":" "},{"a":{"y":"2"}},{"c":"1","d":{"e":" +"}},{"x":"1","y":"2"},"a[y]=2"]"#
    );
}

#[test]
fn headers_cannot_pass_for_others() {
    let headers = ["X-User: a", "X_User: forged", "Proxy: forged", "X-User: b", "Authorization: Basic dTpwOnE="];
    let shown =
        "[$_SERVER['HTTP_X_USER'], isset($_SERVER['HTTP_PROXY']), $_SERVER['PHP_AUTH_PW'], getallheaders()['X-User']]";
    assert_eq!(json(&Folder::with(&[]), shown, "GET /", &headers, ""), r#"["a, b",false,"p:q","a, b"]"#);
}

#[test]
fn uploads_are_described_moved_and_cleaned_up() {
    let folder = Folder::with(&[]);
    let body = parts(&[
        (r#"name="t;""#, "line\r\n-X"),
        ("name=\"f[]\"; filename=\"C:\\dir\\a \\\"b\\\".txt\"\r\nContent-Type: text/plain", "one\r\n"),
        (r#"name="f[]"; filename="big""#, "more than ten bytes"),
        (r#"name="f[]"; filename="""#, ""),
        (r#"name="left"; filename="c""#, "c"),
    ]);
    let shown = "[$_POST, array_diff_key($f = $_FILES['f'], ['tmp_name' => 1, 'full_path' => 1]),
        move_uploaded_file($f['tmp_name'][0], 'kept'), move_uploaded_file('index.php', 'stolen')]";
    let files = r#"{"name":["a \"b\".txt","big",""],"type":["text/plain","",""],"error":[0,1,4],"size":[5,0,0]}"#;
    assert_eq!(
        json(&folder, shown, "POST /", &[MULTIPART], &body),
        format!(r#"[{{"t;":"line\r\n-X"}},{files},true,false]"#)
    );
    assert_eq!(std::fs::read_to_string(folder.0.join("kept")).unwrap(), "one\r\n");
    assert_eq!(folder.0.read_dir().unwrap().count(), 2);
}

#[test]
fn a_body_that_breaks_off_is_partial() {
    let body = parts(&[(r#"name="f"; filename="a""#, "abc")]);
    for length in 0..body.find("\r\n--X--").unwrap() + 5 {
        let request = hathi::http::Request::post("/").header("content-type", "multipart/form-data; boundary=X");
        let mut vm = hathi::Engine::default().vm();
        let request = vm.request().http(request.body(&body[..length]).unwrap(), drop);
        let error: Option<i64> = request.scope(|php| php.eval("return $_FILES['f']['error'] ?? null;")).unwrap();
        assert!(matches!(error, None | Some(3 | 4)), "{length}: {error:?}");
    }
}

#[test]
fn other_methods_parse_their_body_on_request() {
    let body = parts(&[("name=a", "1")]);
    assert_eq!(
        json(&Folder::with(&[]), "[$_POST, request_parse_body()]", "PUT /", &[MULTIPART], &body),
        r#"[[],[{"a":"1"},[]]]"#
    );
}
