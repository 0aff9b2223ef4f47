//! Export to an OpenTelemetry collector, as protobuf over HTTP.

use crate::{record, sampler};
use opentelemetry::trace::TracerProvider;
use opentelemetry_appender_tracing::layer::OpenTelemetryTracingBridge;
use opentelemetry_http::{Bytes, HttpClient, HttpError, Request, Response};
use opentelemetry_otlp::{LogExporter, SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::logs::SdkLoggerProvider;
use opentelemetry_sdk::trace::SdkTracerProvider;
use std::error::Error;
use std::time::Duration;
use tracing::{Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::registry::LookupSpan;

const PATIENCE: Duration = Duration::from_secs(3);

/// Sends each job as a span, and each event as a log record. Threads of its own send them in batches, from bounded
/// queues, so a slow collector delays nothing.
pub struct Otlp {
    spans: SdkTracerProvider,
    logs: SdkLoggerProvider,
}

impl Otlp {
    /// `collector` is such as `http://localhost:4318`.
    pub fn new(collector: &str) -> Result<Self, Box<dyn Error>> {
        if !collector.starts_with("http://") {
            return Err("the address must start with http://".into());
        }
        let endpoint = |signal| format!("{}/v1/{signal}", collector.trim_end_matches('/'));
        let config = ureq::Agent::config_builder().timeout_global(Some(PATIENCE)).http_status_as_error(false);
        let client = Client(config.proxy(None).build().into());
        let spans = SpanExporter::builder().with_http().with_http_client(client.clone());
        let logs = LogExporter::builder().with_http().with_http_client(client);
        let (spans, logs) = (spans.with_endpoint(endpoint("traces")), logs.with_endpoint(endpoint("logs")));
        let service = std::env::var("OTEL_SERVICE_NAME").unwrap_or_else(|_| "hathi".into());
        let resource = Resource::builder().with_service_name(service).build();
        Ok(Self {
            spans: SdkTracerProvider::builder()
                .with_resource(resource.clone())
                .with_batch_exporter(spans.build()?)
                .build(),
            logs: SdkLoggerProvider::builder().with_resource(resource).with_batch_exporter(logs.build()?).build(),
        })
    }

    pub fn layer<S: Subscriber + Send + Sync + for<'a> LookupSpan<'a>>(&self) -> impl Layer<S> + Send + Sync + use<S> {
        // The place that matters is the script's, which the events have as fields.
        let spans = tracing_opentelemetry::layer().with_tracer(self.spans.tracer("hathi")).with_location(false);
        spans.and_then(OpenTelemetryTracingBridge::new(&self.logs)).with_filter(record::filter(Level::DEBUG))
    }

    /// Sends what is still queued, and waits for the collector to take it.
    pub fn flush(&self) -> Result<(), Box<dyn Error>> {
        Ok(self.spans.force_flush().and(self.logs.force_flush())?)
    }
}

/// It may block, since each exporter has a thread to itself.
#[derive(Clone, Debug)]
struct Client(ureq::Agent);

#[async_trait::async_trait]
impl HttpClient for Client {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        sampler::ignore_this_thread();
        let (head, mut body) = self.0.run(request.map(Vec::from))?.into_parts();
        Ok(Response::from_parts(head, body.read_to_vec()?.into()))
    }
}
