//! Gives scripts a function, a callback-taking function and a class that are written in Rust.

use hathi::{Class, Engine, Error, Result, Value};
use std::collections::BTreeMap;

const SCRIPT: &str = r#"<?php
$store = new Store();
$store->put('greeting', 'Hello, ' . current_user());
echo retry(fn (int $try) => $store->get($try < 3 ? 'missing' : 'greeting')), "\n";"#;

struct User(&'static str);

#[derive(Default)]
struct Store(BTreeMap<String, String>);

pub fn main() -> Result<()> {
    let store = Class::new("Store")
        .constructor("", |_, ()| Ok(Store::default()))
        .method("put(string $key, string $value): void", |_, store: &mut Store, (key, value)| {
            store.0.insert(key, value);
            Ok(())
        })
        .method("get(string $key): string", |_, store: &mut Store, (key,): (String,)| {
            store.0.get(&key).cloned().ok_or_else(|| Error::exception("OutOfBoundsException", format!("No {key}")))
        });
    let engine = Engine::builder()
        .class(store)
        .function("current_user(): ?string", |php, ()| Ok(php.data::<User>().map(|user| user.0)))
        .raw_function("retry(callable $action, int $times = 3): mixed", |php, arguments| {
            let times: i64 = php.convert(&arguments[1])?;
            let mut result = php.call::<Value>(&arguments[0], (1,));
            for attempt in 2..=times {
                result = result.or_else(|_| php.call(&arguments[0], (attempt,)));
            }
            result
        })
        .build()?;

    let mut output = Vec::new();
    engine.vm().request().data(User("Ada")).output(&mut output).run(&engine.compile("greet.php", SCRIPT)?)?;
    print!("{}", String::from_utf8_lossy(&output));
    assert_eq!(output, b"Hello, Ada\n");
    Ok(())
}
