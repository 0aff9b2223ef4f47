//! Compiles samples and checks their ops and diagnostics.

use hathi_frontend::{Failure, Options, compile, compile_builtin_class, compile_builtin_function, verify};
use hathi_shared::{Arena, CodeFlags, Initializer, Literal, Op, Operand, Reg, Script};

fn try_compile(source: impl AsRef<[u8]>) -> Result<Script, Failure> {
    let options =
        Options { file: b"/a.php", is_eval: true, short_open_tag: true, skip_shebang: true, compile_assertions: true };
    compile(Arena::leaked(), source.as_ref(), &options)
}

fn verified(source: impl AsRef<[u8]>) -> Script {
    let script = try_compile(source).unwrap();
    script.functions.iter().chain([&script.main]).for_each(|code| verify(code).unwrap());
    script
}

#[test]
fn every_exit_balances_its_temporaries() {
    let exits = ["break;", "continue 2;", "return f($v);", "goto out;", "goto top;", "$a->b(yield)[g()] ??= 1 ?: 2;"];
    for exit in exits {
        verified(format!(
            "function &f($a): iterable {{ top: foreach ($a as $k => [$v, &$w]) {{ try {{ switch (g()) {{ case 1: case 2:
                try {{ if ($v?->x) {exit} }} catch (A | B $e) {{ {exit} }} finally {{ if ($w) return $w; }} }}
            }} finally {{ echo @h(match (g()) {{ 1, 2 => \"$k{{$v->f()}}\" }}); }} }} out: }}"
        ));
    }
}

#[test]
fn the_verifier_rejects_a_leaked_temporary() {
    let mut code = compile_builtin_function(Arena::leaked(), "f()").unwrap();
    code.ops = vec![Op::Receive, Op::Globals { dst: Reg(3) }, Op::Return { value: Operand::Const(0) }];
    (code.lines, code.registers) = (vec![1; 3], 4);
    assert!(verify(&code).unwrap_err().contains("outlives"));
}

#[test]
fn literals_keep_their_bytes_and_fold() {
    for (source, text) in [
        (&b"return 'a\xff' . 2 * 3 . true;"[..], &b"a\xff61"[..]),
        (b"return <<<A\n\\\"\nA;", b"\\\""),
        (b"?><? return __DIR__;", b"/"),
    ] {
        assert!(matches!(&verified(source).main.literals[0], Literal::Str(name) if name.bytes() == text));
    }
}

#[test]
fn long_chains_and_deep_nesting_do_not_overflow() {
    for link in [" . $a", " + $a", " && $a", "->b()", "[0]", "?->b"] {
        verified(format!("function f() {{ return fn() => $a{}; }}", link.repeat(20_000)));
    }
    assert!(try_compile("[".repeat(100_000)).is_err());
}

#[test]
fn errors_use_the_words_of_php() {
    for (source, message) in [
        ("if (1) {\n", "Unclosed '{' on line 1"),
        ("class A { case B; }", "Case can only be used in enums"),
        ("function f(int $a = 1.5, $b) {}", "Cannot use float as default value for parameter $a of type int"),
        ("f(1];", "Unclosed '(' does not match ']'"),
        ("echo 1 $a;", "syntax error, unexpected variable \"$a\", expecting \",\" or \";\""),
        ("function f(int $a = 'x') {}", "Cannot use string as default value for parameter $a of type int"),
    ] {
        assert_eq!(try_compile(source).unwrap_err().error.message, message);
    }
}

#[test]
fn a_heredoc_opens_only_with_a_label_that_ends_its_line() {
    let message = |opening| try_compile(format!("return <<<{opening}a\n")).unwrap_err().error.message;
    for opening in ["T  \n", "'T'\t\n", "T x\n", "1T\n", "'T\"\n", "''\n", "\n"] {
        assert_eq!(message(opening), r#"syntax error, unexpected token "<<", expecting ";""#, "{opening:?}");
    }
    for opening in ["T\n", " T\r\n", "'T'\n", "\"T\"\r", "é\n"] {
        let expected = r#"syntax error, unexpected end of file, expecting variable or heredoc end or "${" or "{$""#;
        assert_eq!(message(opening), expected, "{opening:?}");
    }
}

#[test]
fn builtins_compile_from_their_signatures() {
    let signature = "#[\\Deprecated(since: '8.1')] &exit(int $a, $b = UNKNOWN, int $c = A | B): never";
    let code = compile_builtin_function(Arena::leaked(), signature).unwrap();
    assert!(code.name.name == "exit" && code.flags.contains(CodeFlags::DEPRECATED | CodeFlags::RETURNS_REF));
    assert!(code.ops.is_empty() && code.required_params == 1 && code.params[1].default.is_none());
    assert!(matches!(code.params[2].default, Some(Initializer::Code { text, .. }) if text == "A | B"));

    let class = compile_builtin_class(Arena::leaked(), "final class A\\B { public function f(): self; }").unwrap();
    assert_eq!(class.methods[0].return_type.as_ref().unwrap().to_string(), "A\\B");
}
