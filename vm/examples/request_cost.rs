//! Times a fresh request that calls one cached function, on one thread and then on two.

use hathi::{Engine, Result, Script};
use std::time::Instant;

const REQUESTS: u32 = 200_000;

fn serve(engine: &Engine, script: &Script) -> Result<()> {
    let mut vm = engine.vm();
    (0..REQUESTS).try_for_each(|number| {
        let next: u32 = vm.request().scope(|php| php.run::<()>(script).and_then(|()| php.call("after", (number,))))?;
        assert_eq!(next, number + 1);
        Ok(())
    })
}

fn main() -> Result<()> {
    let engine = Engine::default();
    let script = engine.compile("after.php", "<?php function after(int $number): int { return $number + 1; }")?;
    for threads in [1, 2] {
        let start = Instant::now();
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|_| scope.spawn(|| serve(&engine, &script))).collect();
            workers.into_iter().try_for_each(|worker| worker.join().expect("a worker panicked"))
        })?;
        let rate = f64::from(REQUESTS * threads) / start.elapsed().as_secs_f64();
        println!("{threads} thread(s): {:.2?} a request, {rate:.0} a second", start.elapsed() / REQUESTS);
    }
    Ok(())
}
