//! Runs one PHP function on a pool of threads, which share the engine and so compile it once.

use hathi::{Engine, Result};
use serde::{Deserialize, Serialize};

const PRICING: &str = r#"<?php
function quote(array $order): array {
    $total = array_sum(array_map(fn ($line) => $line['cents'] * $line['count'], $order['lines']));
    return ['id' => $order['id'], 'cents' => $total >= 1000 ? intdiv($total * 9, 10) : $total];
}"#;

#[derive(Serialize)]
struct Order {
    id: u32,
    lines: Vec<Line>,
}

#[derive(Serialize)]
struct Line {
    cents: u32,
    count: u32,
}

#[derive(Debug, Deserialize, PartialEq)]
struct Quote {
    id: u32,
    cents: u32,
}

pub fn main() -> Result<()> {
    let engine = Engine::default();
    let script = engine.compile("pricing.php", PRICING)?;
    let orders: Vec<_> = (1..=12).map(|id| Order { id, lines: vec![Line { cents: 100, count: id }] }).collect();

    let work = |batch: &[Order]| -> Result<Vec<Quote>> {
        let mut vm = engine.vm();
        let quote = |order| vm.request().scope(|php| php.run::<()>(&script).and_then(|()| php.call("quote", (order,))));
        batch.iter().map(quote).collect()
    };
    let batches: Result<Vec<_>> = std::thread::scope(|scope| {
        let threads: Vec<_> = orders.chunks(3).map(|batch| scope.spawn(|| work(batch))).collect();
        threads.into_iter().map(|thread| thread.join().expect("a worker panicked")).collect()
    });

    let quotes: Vec<_> = batches?.into_iter().flatten().collect();
    quotes.iter().for_each(|quote| println!("order {} costs {} cents", quote.id, quote.cents));
    assert_eq!(quotes.last(), Some(&Quote { id: 12, cents: 1080 }));
    Ok(())
}
