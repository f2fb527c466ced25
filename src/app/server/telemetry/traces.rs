//! Exports spans over OTLP.

use std::collections::HashMap;
use std::time::Duration;

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{Status, TraceContextExt, TracerProvider};
use opentelemetry_otlp::{SpanExporter, WithExportConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::{Span, Subscriber};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::Layer;
use tracing_subscriber::filter::{DynFilterFn, FilterExt, filter_fn};
use tracing_subscriber::registry::LookupSpan;

use super::TraceContext;
use crate::{Error, Result};

pub(super) struct Exporter(SdkTracerProvider);

impl Exporter {
    pub fn new(url: String) -> Result<Self> {
        let exporter = SpanExporter::builder().with_http().with_endpoint(url).build();
        // Its own message quotes the URL, which may hold a token.
        let exporter = exporter.map_err(|_| {
            Error::invalid("otlp_endpoint", "cannot be used with these OTEL_ variables")
        })?;
        let named = |variable, part| {
            std::env::var(variable)
                .is_ok_and(|value: String| !value.is_empty() && value.contains(part))
        };
        let mut resource = Resource::builder();
        if !named("OTEL_SERVICE_NAME", "") && !named("OTEL_RESOURCE_ATTRIBUTES", "service.name=") {
            resource = resource.with_service_name("threadkeep");
        }
        let provider = SdkTracerProvider::builder().with_resource(resource.build());
        Ok(Self(provider.with_batch_exporter(exporter).build()))
    }

    /// Requests, and the steps within them. Polling for jobs would drown those.
    pub fn layer<S>(&self) -> impl Layer<S> + use<S>
    where
        S: Subscriber + for<'a> LookupSpan<'a>,
    {
        let ours = filter_fn(|about| about.is_span() && about.target().starts_with("threadkeep"));
        let wanted = DynFilterFn::new(
            |about: &tracing::Metadata<'_>, context: &tracing_subscriber::layer::Context<'_, S>| {
                about.name() == "request" || context.lookup_current().is_some()
            },
        );
        let layer = tracing_opentelemetry::layer().with_tracer(self.0.tracer("threadkeep"));
        let layer = layer.with_location(false).with_threads(false).with_target(false);
        layer.with_tracked_inactivity(false).with_filter(ours.and(wanted))
    }
}

impl Drop for Exporter {
    fn drop(&mut self) {
        let _ = self.0.shutdown_with_timeout(Duration::from_secs(2));
    }
}

/// Makes a span that has not been entered a child of the caller's. A malformed context is ignored.
pub(crate) fn continue_trace(span: &Span, context: &TraceContext) {
    let mut fields = HashMap::from([("traceparent".to_owned(), context.parent.clone())]);
    fields.extend(context.state.clone().map(|state| ("tracestate".to_owned(), state)));
    let _ = span.set_parent(TraceContextPropagator::new().extract(&fields));
}

/// Notes how a request ended, and returns the id of its trace if it has one.
pub(crate) fn end_trace(span: &Span, code: &'static str, failed: bool) -> Option<String> {
    span.set_attribute("code", code);
    if failed {
        span.set_status(Status::error(code));
    }
    let id = span.context().span().span_context().trace_id();
    (id != opentelemetry::TraceId::INVALID).then(|| id.to_string())
}
