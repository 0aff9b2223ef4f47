//! Host functions and classes.

use hathi::{Builder, Class, Engine, Error, ErrorKind, Instance, Result, Value};
use std::sync::Arc;

struct Counter(i64, #[allow(dead_code, reason = "its count shows that the state is dropped")] Option<Arc<()>>);

fn builder() -> Builder {
    let counter = Class::new("App\\Counter")
        .constructor("int $start = 0", |php, (start,)| Ok(Counter(start, php.data::<Arc<()>>().cloned())))
        .static_method("at(int $start): App\\Counter", |_, (start,)| Ok(Instance(Counter(start, None))))
        .method("next(): int", |_, counter: &mut Counter, ()| {
            counter.0 += 1;
            Ok(counter.0)
        })
        .method("during(string $function): void", |php, _: &mut Counter, (function,): (String,)| {
            php.call::<()>(function, ())
        });
    Engine::builder()
        .class(counter)
        .function("App\\add(int $a, int $b = 10): int", |_, (a, b): (i64, i64)| Ok(a + b))
        .function("byte(int $n): int", |_, (n,): (u8,)| Ok(n))
        .function("refuse(): never", |_, ()| Err::<(), _>(Error::exception("DomainException", "no").with_code(4)))
        .function("explode_now(): never", |_, ()| -> Result<()> { panic!("a bug of the host") })
        .raw_function("apply(callable $f, mixed ...$arguments): mixed", |php, all| php.call(&all[0], all[1..].to_vec()))
        .raw_function("swallow(callable $f): void", |php, all| {
            _ = php.call::<Value>(&all[0], ());
            php.value(())
        })
}

fn printed(code: &str) -> (String, Option<ErrorKind>) {
    let mut output = Vec::new();
    let result = builder().build().unwrap().vm().request().output(&mut output).scope(|php| php.eval::<()>(code));
    (String::from_utf8(output).unwrap(), result.err().map(|error| error.kind()))
}

#[track_caller]
fn check(code: &str, expected: &str) {
    let guarded = format!("try {{ {code} }} catch (Throwable $e) {{ echo $e::class, ': ', $e->getMessage(); }}");
    assert_eq!(printed(&guarded), (expected.into(), None));
}

#[test]
fn the_signature_drives_the_call() {
    check("echo App\\add('1'), ' ', App\\ADD(b: 1, a: 2), ' ', apply('App\\add', 3, 4);", "11 3 7");
    check("App\\add([]);", "TypeError: App\\add(): Argument #1 ($a) must be of type int, array given");
    check("echo new ReflectionFunction('App\\add')->getParameters()[1]->getDefaultValue();", "10");
    check("byte(300);", "TypeError: byte(): Argument #1: invalid value: integer `300`, expected u8");
}

#[test]
fn errors_become_exceptions_and_keep_their_identity() {
    check("try { refuse(); } catch (DomainException $e) { echo $e->getMessage(), $e->getCode(); }", "no4");
    check(
        "$a = new Exception; try { apply(fn () => throw $a); } catch (Exception $b) { var_export($a === $b); }",
        "true",
    );
}

#[test]
fn a_host_function_cannot_swallow_an_exit() {
    assert_eq!(
        printed("swallow(fn () => throw new Error); echo 1; swallow(fn () => exit(4)); echo 2;"),
        ("1".into(), Some(ErrorKind::Exit(4)))
    );
}

#[test]
fn a_fiber_can_suspend_through_a_host_function() {
    check(
        "$f = new Fiber(fn () => print apply(fn () => Fiber::suspend(1) . 'b')); echo $f->start(); $f->resume('a');",
        "1ab",
    );
    check("new Fiber(fn () => swallow(fn () => Fiber::suspend()))->start(); echo 'dropped';", "dropped");
}

#[test]
fn a_panic_ends_only_its_request() {
    let mut vm = builder().build().unwrap().vm();
    let code = "try { array_map(fn () => explode_now(), [1]); } catch (Throwable) {}";
    let error = vm.request().scope(|php| php.eval::<()>(code)).unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::Panic, "Internal error: a bug of the host"));
    assert_eq!(vm.request().scope(|php| php.call::<i64>("App\\add", (1,))).unwrap(), 11);
}

#[test]
fn classes_hold_rust_state() {
    check("$c = new App\\Counter(5); echo $c->next(), $c->next(), App\\Counter::at(1)->next();", "672");
    check("clone new App\\Counter;", "Error: Trying to clone an uncloneable object of class App\\Counter");
    check(
        "function f() { $GLOBALS['c']->next(); } $c = new App\\Counter; $c->during('f');",
        "Error: The App\\Counter is in use",
    );
}

#[test]
fn state_is_dropped_however_the_request_ends() {
    let (mut vm, token) = (builder().build().unwrap().vm(), Arc::new(()));
    for ending in ["", "exit;", "explode_now();"] {
        let code = format!("$cycle = new stdClass; $cycle->all = [$cycle, new App\\Counter]; {ending}");
        _ = vm.request().data(token.clone()).scope(|php| php.eval::<()>(code));
        assert_eq!(Arc::strong_count(&token), 1, "after `{ending}`");
    }
}

#[test]
fn engines_keep_their_own_functions_and_free_them() {
    let token = Arc::new(());
    let engine_with = |answer: i64, token: Arc<()>| {
        let count = move |_: &mut hathi::Context, ()| Ok((answer, Arc::strong_count(&token)));
        Engine::builder().function("answer(): array", count).build().unwrap()
    };
    let mut vms = [1, 2].map(|answer| engine_with(answer, token.clone()).vm());
    let answers = vms.each_mut().map(|vm| vm.request().scope(|php| php.call::<(i64, usize)>("answer", ())).unwrap());
    assert_eq!(answers, [(1, 3), (2, 3)]);
    drop(vms);
    assert_eq!(Arc::strong_count(&token), 1);
}

#[test]
fn bad_declarations_fail_the_build() {
    for signature in ["f(int $a", "strlen(string $s): int", "", "f() {} g()"] {
        let built = Engine::builder().function(signature, |_, ()| Ok(())).build();
        assert_eq!(built.err().map(|error| error.kind()), Some(ErrorKind::Usage), "{signature}");
    }
    assert!(Engine::builder().class(Class::<()>::new("stdClass")).build().is_err());
}
