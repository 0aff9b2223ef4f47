//! Scripts that ask for the impossible get an error, and those that are only large run.

use hathi::{Engine, JitMode, Script};
use hathi_tests::{engine, on_script_thread, output_of};

fn outcome(engine: &Engine, source: &str) -> String {
    on_script_thread(|| output_of(engine, &Script::statements("extreme.php", source)))
}

/// Each source runs after `setup`, under a small memory limit.
#[track_caller]
fn all_fail_with(message: &str, setup: &str, sources: &[&str]) {
    let engine = Engine::builder().trusted().ini("memory_limit", "16M").build().unwrap();
    for source in sources {
        let output = outcome(&engine, &format!("{setup} {source}"));
        assert!(output.contains(message), "{source}: {output:.300}");
    }
}

const OUT_OF_MEMORY: &str = "Fatal error: Allowed memory size";
const OUT_OF_STACK: &str = "Uncaught Error: Maximum call stack size";
/// Two equal arrays of 2^60 leaves, which take next to no memory.
const SHARED_TREES: &str = "for ($a = $b = [1], $i = 0; $i < 60; $i++) { $a = [$a, $a]; $b = [$b, $b]; }";

#[test]
fn endless_recursion_ends() {
    all_fail_with(OUT_OF_MEMORY, "", &["function g() { yield from g(); } foreach (g() as $x);"]);
    all_fail_with("\n#999 extreme.php(1): f()\n#1000 {main}", "", &["function f() { f(); } f();"]);
    let sources = [
        "function f() { array_map('f', [1]); } f();",
        "function f() { eval('f();'); } f();",
        "function g() { foreach (g() as $x) yield $x; } foreach (g() as $x);",
        "class A { function __toString() { return \"$this\"; } } echo new A;",
        "class A { function __destruct() { new A; } } new A;",
        "class A { function __clone() { clone $this; } } clone new A;",
        "class A { function __serialize() { return [new A]; } } serialize(new A);",
        "class A implements IteratorAggregate { function getIterator(): Traversable { return new A; } } [...new A];",
    ];
    all_fail_with(OUT_OF_STACK, "ini_set('memory_limit', '256M');", &sources);
}

#[test]
fn endless_growth_ends() {
    let sources = [
        "for ($a = [];;) $a[] = 1;",
        "for ($a = [];;) $a = [$a];",
        "for ($s = '';;) $s .= 'xxxxxxxxxxxxxxxx';",
        "for (ob_start();;) echo 'xxxxxxxxxxxxxxxx';",
        "for (;;) ob_start();",
        "for (;;) set_error_handler('strlen');",
        "for (;;) set_exception_handler('strlen');",
        "for (;;) register_shutdown_function('time');",
        "for (;;) register_tick_function('time');",
        "for ($i = 0;; $i++) define(\"A$i\", 1);",
        "for ($i = 0;; $i++) ${\"a$i\"} = 1;",
        "[...(function () { for (;;) yield 1; })()];",
        "file_get_contents('/dev/zero');",
        "serialize($a);",
        "json_encode($a);",
        "var_export($a, true);",
        "http_build_query($a);",
    ];
    all_fail_with(OUT_OF_MEMORY, SHARED_TREES, &sources);
}

#[test]
fn a_huge_allocation_is_refused() {
    let sources = [
        "str_repeat('xx', PHP_INT_MAX);",
        "str_pad('', 1 << 34);",
        "range(0, 1 << 29);",
        "array_fill(0, 1 << 29, 1);",
        "new SplFixedArray(1 << 40);",
        "sprintf('%2000000000d', 1);",
        "random_bytes(1 << 40);",
        "$s[1 << 40] = 'b';",
        "str_replace('a', $s, $s);",
        "preg_replace('/a/', $s, $s);",
        "strtr($s, ['a' => $s]);",
        "chunk_split($s, 1, $s);",
        "implode($s, range(0, 1 << 16));",
    ];
    all_fail_with(OUT_OF_MEMORY, "$s = str_repeat('a', 1 << 20);", &sources);
}

#[test]
fn an_endless_loop_meets_the_time_limit() {
    let limits = hathi::Limits { time: Some(std::time::Duration::from_millis(200)), ..hathi::Limits::NONE };
    let engine = Engine::builder().trusted().limits(limits).jit(JitMode::Warm).build().unwrap();
    for source in [
        "function f() { for ($i = 0;; $i ^= 1); } f();",
        "again: goto again;",
        "iterator_count(new InfiniteIterator(new ArrayIterator([1])));",
        "md5_file('/dev/zero');",
        "hash_pbkdf2('sha1', 'a', 'b', PHP_INT_MAX);",
        "count($a, COUNT_RECURSIVE);",
        "var_dump($a == $b);",
        "function same($a, $b) { return $a === $b; } same([[1]], [[2]]); same([[1]], [[2]]); same($a, $b);",
    ] {
        let output = outcome(&engine, &format!("{SHARED_TREES} {source}"));
        assert!(output.contains("Fatal error: Maximum execution time"), "{source}: {output:.300}");
    }
}

#[test]
fn deep_nesting_is_refused() {
    let nest = "ini_set('memory_limit', '256M');
        function nest($open, $core, $close) { return str_repeat($open, 200_000) . $core . str_repeat($close, 200_000); }
        for ($a = [], $i = 0; $i < 200_000; $i++) $a = ['k' => $a];";
    let sources = [
        "eval(nest('[', '', ']') . ';');",
        "eval(nest('(', '1', ')') . ';');",
        "eval(nest('{', '', '}'));",
        "eval(nest('[', '', ''));",
        "eval(nest('fn () => ', '1;', ''));",
    ];
    all_fail_with("Parse error: maximum nesting depth exceeded", nest, &sources);
    let sources = [
        "json_decode(nest('[', '', ']'), depth: 1 << 30);",
        "unserialize(nest('a:1:{i:0;', 'N;', '}'), ['max_depth' => 0]);",
        "serialize($a);",
        "json_encode($a, depth: 1 << 30);",
        "array_merge_recursive($a, $a);",
        "array_walk_recursive($a, 'strlen');",
    ];
    all_fail_with(OUT_OF_STACK, nest, &sources);
    all_fail_with("Warning: syntax error", nest, &["parse_ini_string('a=' . nest('(', '1', ')'));"]);
    all_fail_with("too deeply nested", nest, &["preg_match('/' . nest('(', '', ')') . '/', '');"]);
}

/// These keys all collide in PHP's hash table. If they did here, this would take hours.
#[test]
fn keys_cannot_be_made_to_collide() {
    let source = "for ($a = [], $i = 0; $i < 500_000; $i++) $a[$i << 32] = 1;
        for ($keys = [''], $i = 0; $i < 18; $i++) {
            $keys = [...array_map(fn ($key) => $key . 'Ez', $keys), ...array_map(fn ($key) => $key . 'FY', $keys)];
        }
        echo count($a), ' ', count(array_flip($keys));";
    assert_eq!(outcome(&engine(JitMode::Auto), source), "500000 262144");
}

#[test]
fn valid_extremes_run() {
    let chain = |link: &str, argument: &str| {
        format!(
            "function f($a) {{ return $a{}; }} f({argument}); f({argument}); echo f({argument});",
            link.repeat(4999)
        )
    };
    let numbered = |each: fn(u32) -> String| (1..=70_000).map(each).collect::<String>();
    let cases = [
        ("function f($n) { return $n ? f($n - 1) + 1 : 0; } echo f(500_000);".into(), "500000"),
        ("function g($n) { yield from $n ? g($n - 1) : [7]; } echo g(50_000)->current();".into(), "7"),
        ("function f(...$all) { return count($all); } echo f(...range(1, 1_000_000));".into(), "1000000"),
        ("for ($a = [], $i = 0; $i < 500_000; $i++) $a = [$a]; gc_collect_cycles(); $a = 1; echo $a;".into(), "1"),
        (chain(" + $a", "3"), "15000"),
        (chain(" . $a", "''"), ""),
        (chain(" && $a", "3"), "1"),
        (chain("[0]", "'a'"), "a"),
        (format!("$a = 1; echo count([{}]);", "$a, ".repeat(100_000)), "100000"),
        (format!("switch ($a ?? 70_000) {{ {} }}", numbered(|n| format!("case {n}: echo {n}; break;"))), "70000"),
        (format!("function f() {{ {} return $a70000; }} echo f();", numbered(|n| format!("$a{n} = {n};"))), "70000"),
    ];
    for mode in [JitMode::Off, JitMode::Warm] {
        for (source, expected) in &cases {
            assert_eq!(outcome(&engine(mode), source), *expected, "{source:.80} in {mode:?}");
        }
    }
}
