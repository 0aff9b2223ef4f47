//! What a collector receives.

use hathi_telemetry::Outputs;
use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{KeyValue, any_value::Value};
use prost::Message;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};
use tracing::{Level, event};

/// Its address, and the path and body of each request that it has answered.
fn collector() -> (String, Receiver<(String, Vec<u8>)>) {
    let (listener, (sender, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let address = format!("http://{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let mut stream = BufReader::new(stream.unwrap());
            let lines = (&mut stream).lines().map(|line| line.unwrap().to_lowercase());
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
            let mut body = vec![0; length.parse().unwrap()];
            stream.read_exact(&mut body).unwrap();
            sender.send((head[0].split(' ').nth(1).unwrap().into(), body)).unwrap();
            stream.get_mut().write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n").unwrap();
        }
    });
    (address, requests)
}

fn attribute(attributes: &[KeyValue], key: &str) -> Value {
    attributes.iter().find(|it| it.key == key).and_then(|it| it.value.clone()?.value).unwrap()
}

#[test]
fn a_job_is_one_span_across_threads_and_every_event_is_a_log_record() {
    let (address, requests) = collector();
    let outputs = Outputs { otlp: Some(&address), ..Outputs::default() }.install().unwrap();
    let job = tracing::debug_span!(target: "hathi::jit", "job", id = 7u64);
    job.in_scope(|| event!(name: "queued", target: "hathi::jit", Level::DEBUG, function = "total", "queued"));
    let install = || event!(name: "installed", target: "hathi::jit", Level::INFO, function = "total", "installed");
    std::thread::spawn(move || job.in_scope(install)).join().unwrap();
    event!(name: "exit", target: "hathi::jit", Level::DEBUG, line = 5u64, "exit");
    event!(name: "other", target: "host", Level::ERROR, "not the JIT's");
    outputs.flush().unwrap();

    // A message that is appended to another merges with it, so batches may fall anywhere.
    let requests: Vec<_> = requests.try_iter().collect();
    let sent_to = |path| requests.iter().filter(|it| it.0 == path).flat_map(|it| it.1.clone()).collect::<Vec<_>>();
    let traces = ExportTraceServiceRequest::decode(&*sent_to("/v1/traces")).unwrap().resource_spans;
    let logs = ExportLogsServiceRequest::decode(&*sent_to("/v1/logs")).unwrap().resource_logs;

    let service = attribute(&traces[0].resource.as_ref().unwrap().attributes, "service.name");
    assert_eq!(service, Value::StringValue("hathi".into()));
    let [span] = &traces[0].scope_spans[0].spans[..] else { panic!("{traces:?}") };
    assert_eq!(span.name, "job");
    assert_eq!(span.events.iter().map(|event| &event.name).collect::<Vec<_>>(), ["queued", "installed"]);
    assert_eq!(attribute(&span.events[1].attributes, "function"), Value::StringValue("total".into()));

    let records: Vec<_> = logs.iter().flat_map(|it| &it.scope_logs).flat_map(|it| &it.log_records).collect();
    let steps: Vec<_> = records.iter().map(|record| (&*record.event_name, record.span_id == span.span_id)).collect();
    assert_eq!(steps, [("queued", true), ("installed", true), ("exit", false)]);
    assert_eq!(attribute(&records[2].attributes, "line"), Value::IntValue(5));
}
