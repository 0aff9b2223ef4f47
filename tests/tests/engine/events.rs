//! The `tracing` events of a job's life.

use hathi::{Engine, JitMode, Script};
use hathi_tests::{engine, output_of, wait_until};
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use tracing::field::Field;
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::prelude::*;

type Fields = HashMap<&'static str, String>;

#[derive(Clone, Default)]
struct Recorder(Arc<Mutex<Vec<Fields>>>);

impl<S: tracing::Subscriber> Layer<S> for Recorder {
    fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
        let mut fields = Fields::from([("thread", std::thread::current().name().unwrap_or_default().into())]);
        event.record(&mut |field: &Field, value: &dyn std::fmt::Debug| {
            _ = fields.insert(field.name(), format!("{value:?}"))
        });
        if fields.get("file").is_some_and(|file| file == "events.php") {
            self.0.lock().unwrap().push(fields);
        }
    }
}

#[test]
fn a_job_reports_each_step_with_its_file_and_line() {
    let recorder = Recorder::default();
    tracing_subscriber::registry()
        .with(recorder.clone().with_filter(tracing::level_filters::LevelFilter::DEBUG))
        .init();
    let locals: String = (0..3000).map(|index| format!("$v{index} = 1; ")).collect();
    let source = format!(
        "<?php\nfunction half($n) {{\n return $n >> 1;\n}}\nfunction huge() {{ {locals} }}\n\
         echo half(8), half(6), half(true); huge(); huge();"
    );
    let engine = engine(JitMode::Warm);
    assert_eq!(output_of(&engine, &Script::new("events.php", source)), "430");
    drop(engine);
    let cramped = Engine::builder().jit(JitMode::Warm).code_memory_size(1).build().unwrap();
    let source = "function first() {} function second() {} first(); first(); second(); second();";
    output_of(&cramped, &Script::statements("events.php", source));
    wait_until(|| cramped.jit_stats().code_bytes_freed > 0);
    drop(cramped);

    let events = recorder.0.lock().unwrap();
    let steps_of = |function: &str| {
        let own = events.iter().filter(|event| event["function"] == function);
        own.map(|event| format!("{}:{}", event["message"], event["line"])).collect::<Vec<_>>()
    };
    assert_eq!(steps_of("half"), ["hot:2", "queued:2", "compiling:2", "installed:2", "exit:2"]);
    assert_eq!(steps_of("huge"), ["hot:5", "queued:5", "compiling:5", "failed:5"]);
    let last_steps = ["installed:1", "unlinked:1", "evicted:1", "retired:1", "freed:1"];
    assert_eq!(steps_of("first")[3..], last_steps);
    assert!(events.iter().all(|event| event["thread"].starts_with("hathi-")), "a script's thread emitted one");
}
