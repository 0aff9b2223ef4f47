//! Running scripts: output, errors, fresh state and the cache.

use crate::support::Folder;
use hathi::{Engine, Error, ErrorKind, Script, Value};
use std::panic::{AssertUnwindSafe, catch_unwind};

#[test]
fn what_threads_share_can_be_shared() {
    fn shareable<T: Send + Sync + 'static>() {}
    shareable::<(Engine, Script, Error, hathi::Canceller)>();
}

#[test]
fn a_script_gives_its_output_and_status() {
    let script = Script::new("a.php", "<?php register_shutdown_function(fn () => print 'b'); echo 'a'; exit(3);");
    let mut output = Vec::new();
    assert_eq!(Engine::default().vm().request().output(&mut output).run(&script).unwrap(), 3);
    assert_eq!(output, b"ab");
}

#[test]
fn an_exception_tells_where_it_arose() {
    let source = "<?php\nclass A { function f() {\n throw new LengthException('long', 7); } }\nnew A()->f();";
    let mut output = Vec::new();
    let error = Engine::default().vm().request().output(&mut output).run(&Script::new("a.php", source)).unwrap_err();
    assert_eq!(error.to_string(), "LengthException: long in a.php on line 3");
    assert_eq!((error.kind(), error.code(), output.len()), (ErrorKind::Exception, 7, 0));
    let [frame] = error.frames() else { panic!("{error:?}") };
    assert_eq!((frame.class.as_deref(), frame.function.as_str(), frame.line), (Some("A"), "f", Some(4)));
}

#[test]
fn syntax_errors_come_from_compiling() {
    let error = Engine::default().compile("a.php", "<?php\n\nfoo(;").unwrap_err();
    assert_eq!((error.kind(), error.file(), error.line()), (ErrorKind::Syntax, Some("a.php"), Some(3)));
}

#[test]
fn a_request_goes_on_after_an_exception_but_not_after_an_exit() {
    let kinds = Engine::default().vm().request().scope(|php| {
        let codes = ["throw new Exception;", "return 1;", "exit(2);", "return 1;"];
        Ok(codes.map(|code| php.eval::<()>(code).err().map(|error| error.kind())))
    });
    assert_eq!(kinds.unwrap(), [Some(ErrorKind::Exception), None, Some(ErrorKind::Exit(2)), Some(ErrorKind::Exit(2))]);
}

#[test]
fn a_failure_in_a_shutdown_function_is_reported() {
    let result =
        Engine::default().vm().request().scope(|php| php.eval::<()>("register_shutdown_function(fn () => f());"));
    assert!(result.unwrap_err().message().contains("undefined function f()"));
}

#[test]
fn warnings_go_to_the_log_and_not_to_the_output() {
    let (mut output, mut log) = (Vec::new(), Vec::new());
    let script = Script::new("a.php", "<?php echo $missing; error_log('note');");
    Engine::default().vm().request().output(&mut output).log(&mut log).run(&script).unwrap();
    assert_eq!(String::from_utf8(log).unwrap(), "PHP Warning:  Undefined variable $missing in a.php on line 1\nnote\n");
    assert_eq!(output, b"");
}

#[test]
fn nothing_is_left_for_the_next_request() {
    const PROBE: &str =
        "return [isset($x), defined('C'), function_exists('f'), class_exists('A'), ini_get('precision'),
        ob_get_level(), getenv('V'), set_error_handler(null), error_get_last()];";
    const MESS: &str = "$x = 1; const C = 1; function f() {} class A {} ini_set('precision', 3); ob_start();
        putenv('V=1'); set_error_handler('f');";
    let mut vm = Engine::default().vm();
    let probe = |vm: &mut hathi::Vm| {
        vm.request().scope(|php| php.eval::<Value>(PROBE).and_then(|state| php.call::<String>("json_encode", (state,))))
    };
    let clean = probe(&mut vm).unwrap();
    for ending in ["", "exit;", "throw new Error;", "str_repeat('x', 1 << 31);"] {
        _ = vm.request().scope(|php| php.eval::<()>([MESS, ending].concat()));
        assert_eq!(probe(&mut vm).unwrap(), clean, "after `{ending}`");
    }
}

#[test]
fn a_panic_of_the_host_passes_through_and_spares_the_vm() {
    let mut vm = Engine::default().vm();
    assert!(catch_unwind(AssertUnwindSafe(|| vm.request().scope::<()>(|_| panic!("the host's own")))).is_err());
    assert_eq!(vm.request().scope(|php| php.eval::<i64>("return 1;")).unwrap(), 1);
}

#[test]
fn requests_do_not_nest() {
    let engine = Engine::default();
    let inner = engine.vm().request().scope(|_| Ok(engine.vm().request().scope(|_| Ok(()))));
    assert_eq!(inner.unwrap().unwrap_err().kind(), ErrorKind::Usage);
}

#[test]
fn the_script_cache_is_bounded() {
    const BUDGET: usize = 1 << 20;
    let engine = Engine::builder().script_cache_size(BUDGET).function("one(): int", |_, ()| Ok(1)).build().unwrap();
    let mut vm = engine.vm();
    for number in 0..2000 {
        let code = format!("return one() + {number}; // {}", "x".repeat(500));
        assert_eq!(vm.request().scope(|php| php.eval::<i64>(code)).unwrap(), number + 1);
        assert!(engine.script_cache_used() < BUDGET * 11 / 10);
    }
}

#[test]
fn an_edited_file_is_picked_up() {
    let (folder, mut vm) =
        (Folder::with(&[("a.php", "<?php return 1;")]), Engine::builder().trusted().build().unwrap().vm());
    let mut run = || vm.request().scope(|php| php.require::<i64>(folder.0.join("a.php"))).unwrap();
    // Only a file that has been left alone for a while is remembered by its status.
    std::thread::sleep(std::time::Duration::from_millis(3100));
    assert_eq!([run(), run()], [1, 1]);
    for version in 2..5 {
        folder.write("a.php", &format!("<?php return {version};"));
        assert_eq!(run(), version);
    }
}

#[test]
fn a_host_can_answer_http() {
    let (sender, heads) = std::sync::mpsc::channel();
    let request = hathi::http::Request::post("/?a=1").header("content-type", "application/x-www-form-urlencoded");
    let script = Script::new("a.php", "<?php header('X-Sum: ' . $_GET['a'] + $_POST['b'], true, 201); echo 'made';");
    let (mut vm, mut body) = (Engine::default().vm(), Vec::new());
    let request = vm.request().http(request.body("b=2").unwrap(), move |head| sender.send(head).unwrap());
    request.output(&mut body).run(&script).unwrap();
    let head = heads.try_recv().unwrap();
    assert_eq!((head.status().as_u16(), head.headers()["x-sum"].as_bytes(), &body[..]), (201, &b"3"[..], &b"made"[..]));
}

#[test]
fn a_file_in_steady_use_is_seen_to_change() {
    let changes: [fn(&std::path::Path) -> std::io::Result<()>; 4] = [
        |root| std::fs::remove_file(root.join("app/lib/a.php")),
        |root| std::fs::write(root.join("app/lib/a.php"), "<?php return 2;"),
        |root| std::fs::rename(root.join("new/lib/a.php"), root.join("app/lib/a.php")),
        |root| {
            std::fs::rename(root.join("app"), root.join("old")).and(std::fs::rename(root.join("new"), root.join("app")))
        },
    ];
    std::thread::scope(|scope| {
        for change in changes {
            scope.spawn(move || {
                let folder =
                    Folder::with(&[("app/lib/a.php", "<?php return 1;"), ("new/lib/a.php", "<?php return 2;")]);
                let mut vm = Engine::builder().trusted().build().unwrap().vm();
                let load = "return is_file($file = getcwd() . '/app/lib/a.php') ? require $file : 2;";
                let mut run = || vm.request().directory(&folder.0).scope(|php| php.eval::<i64>(load)).unwrap();
                // A file is watched once it has settled, and has then been in use for a while.
                for pause in [3100, 2100, 0] {
                    std::thread::sleep(std::time::Duration::from_millis(pause));
                    assert_eq!(run(), 1);
                }
                change(&folder.0).unwrap();
                assert_eq!(run(), 2);
            });
        }
    });
}

#[test]
fn a_change_to_a_watched_file_is_seen_within_the_request() {
    let folder = Folder::with(&["a.php", "b.php"].map(|name| (name, "<?php return 1;")));
    let mut vm = Engine::builder().trusted().build().unwrap().vm();
    let sum = "return (require './a.php') + (require './b.php');";
    for pause in [3100, 2100] {
        std::thread::sleep(std::time::Duration::from_millis(pause));
        assert_eq!(vm.request().directory(&folder.0).scope(|php| php.eval::<i64>(sum)).unwrap(), 2);
    }
    let own_edit = "require './a.php'; file_put_contents('b.php', '<?php return 2;'); return require './b.php';";
    assert_eq!(vm.request().directory(&folder.0).scope(|php| php.eval::<i64>(own_edit)).unwrap(), 2);
}

#[test]
fn env_is_the_environment_that_the_request_began_with() {
    let mut vm = Engine::builder().trusted().build().unwrap().vm();
    let reads = [
        "$_ENV['PATH']",
        "$GLOBALS['_ENV']['PATH']",
        "[...$GLOBALS]['_ENV']['PATH']",
        "filter_input(INPUT_ENV, 'PATH')",
    ];
    for read in reads {
        let path: String = vm.request().scope(|php| php.eval(format!("putenv('PATH=x'); return {read};"))).unwrap();
        assert_eq!(path, std::env::var("PATH").unwrap(), "{read}");
    }
    assert!(vm.request().scope(|php| php.eval::<bool>("unset($_ENV); return !isset($_ENV);")).unwrap());
}
