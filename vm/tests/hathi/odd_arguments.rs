//! No built-in may panic, whatever it is called with. Each is called in a request of its own, which has no grants.

use hathi::{Engine, ErrorKind, Limits, Script};
use std::time::Duration;

const CALLER: &str = r#"<?php
function subjects(): array {
    $all = array_diff(get_defined_functions()['internal'], ['sleep', 'usleep', 'time_nanosleep', 'time_sleep_until']);
    foreach (get_declared_classes() as $class) {
        array_push($all, ...array_map(fn ($method) => "$class::$method", get_class_methods($class)));
    }
    return array_values($all);
}

function pick(array $choices) {
    return $choices[mt_rand(0, count($choices) - 1)];
}

function odd(?ReflectionType $type) {
    $name = $type instanceof ReflectionUnionType ? (string) pick($type->getTypes()) : ltrim((string) $type, '?');
    return match ($name) {
        'int' => pick([0, 1, -1, 2, 3, 7, 64, PHP_INT_MAX, PHP_INT_MIN, 1 << 32]),
        'float' => pick([0.0, -1.5, 1e300, NAN, INF]),
        'bool' => pick([true, false]),
        'string' => pick(['', 'a', ',', "\xff\0", 'é,"b', '/a*/', '%s%d', '-1.5', 'r+', 'php://memory', 'data:,a', 'ArrayObject', 'a:1:{']),
        'array' => pick([[], [1, 2], ['a' => 'b', 5 => [null]], [[1], [2]]]),
        'callable' => pick(['strlen', fn (...$all) => $all, fn () => throw new Exception]),
        '', 'mixed' => pick([null, -1, 'a', [1], new stdClass, stream(), stream(), stream(), stream_context_create()]),
        default => pick([new RecursiveArrayIterator([1, [2]]), new SplObjectStorage, new DateTime('2020-01-31'), new DateInterval('P1M')]),
    };
}

function stream() {
    $stream = fopen(pick(['php://memory', 'php://temp']), 'w+');
    fwrite($stream, "a,b\nc");
    fseek($stream, pick([0, 2, 99]));
    return $stream;
}

function arguments(?ReflectionFunctionAbstract $function): array {
    $count = $function ? mt_rand($function->getNumberOfRequiredParameters(), $function->getNumberOfParameters()) : 0;
    return array_map(fn ($parameter) => odd($parameter->getType()), array_slice($function?->getParameters() ?? [], 0, $count));
}

function attempt(Closure $action) {
    try {
        return $action();
    } catch (Throwable) {
        return null;
    }
}

function exercise(string $subject, int $seed): void {
    mt_srand($seed);
    for ($round = 0; $round < 10; $round++) {
        if (!str_contains($subject, '::')) {
            attempt(fn () => $subject(...arguments(new ReflectionFunction($subject))));
            continue;
        }
        [$class, $name] = explode('::', $subject);
        $class = new ReflectionClass($class);
        $object = attempt(fn () => $class->newInstance(...arguments($class->getConstructor())))
            ?? attempt($class->newInstanceWithoutConstructor(...));
        foreach ([pick($class->getMethods()), $class->getMethod($name)] as $method) {
            attempt(fn () => $method->invoke($object, ...arguments($method)));
        }
        attempt(fn () => print_r(clone $object, true));
    }
}"#;

#[test]
fn no_built_in_panics() {
    let limits = Limits { time: Some(Duration::from_millis(100)), memory: Some(16 << 20), ..Limits::default() };
    // It shows that the calls are made, and that a panic is noticed.
    let planted = |_: &mut hathi::Context, _: (i64,)| -> hathi::Result<()> { panic!("planted") };
    let mut vm = Engine::builder().function("planted(int $a)", planted).build().unwrap().vm();
    let script = Script::new("caller.php", CALLER);
    let mut subjects: Vec<String> =
        vm.request().scope(|php| php.run::<()>(&script).and_then(|()| php.call("subjects", ()))).unwrap();
    assert!(subjects.len() > 1000);
    subjects.push("planted".into());
    let seeds = std::env::var("HATHI_SEEDS").map_or(1, |count| count.parse().unwrap());
    let mut panics = Vec::new();
    for (seed, subject) in (0..seeds).flat_map(|seed: i64| subjects.iter().map(move |subject| (seed, subject))) {
        let request = vm.request().limits(limits);
        let result =
            request.scope(|php| php.run::<()>(&script).and_then(|()| php.call::<()>("exercise", (subject, seed))));
        panics.extend(
            result
                .err()
                .filter(|error| error.kind() == ErrorKind::Panic)
                .map(|error| format!("{subject}, seed {seed}: {}", error.message())),
        );
    }
    let planted: Vec<_> = (0..seeds).map(|seed| format!("planted, seed {seed}: Internal error: planted")).collect();
    assert_eq!(panics, planted);
}
