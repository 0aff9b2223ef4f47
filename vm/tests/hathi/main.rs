//! The embedding API, the command line and the server, as their users meet them.

mod command_line;
mod examples;
mod forms;
mod grants;
mod host;
mod http;
mod limits;
mod odd_arguments;
mod requests;
mod server;
mod support;
mod telemetry;
mod values;
