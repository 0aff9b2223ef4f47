//! Each example checks its own results.

#[path = "../../examples/host_functions.rs"]
mod host_functions;
#[path = "../../examples/thread_pool.rs"]
mod thread_pool;
#[path = "../../examples/untrusted.rs"]
mod untrusted;

#[test]
fn examples_run() -> hathi::Result<()> {
    host_functions::main()?;
    thread_pool::main()?;
    untrusted::main()
}
