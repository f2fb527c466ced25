//! Where the binary's logs, metrics and traces go. The rest of the crate only emits them, and none
//! holds a caller's text or a credential.

pub(crate) mod prometheus;
#[cfg(feature = "otlp")]
mod traces;

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{EnvFilter, Layer};

#[cfg(feature = "otlp")]
pub(crate) use self::traces::{continue_trace, end_trace};
use crate::{Error, Result};

/// A caller's place in a trace, as W3C Trace Context writes it.
#[derive(Debug, Clone)]
#[cfg_attr(not(feature = "otlp"), expect(dead_code))]
pub(crate) struct TraceContext {
    pub parent: String,
    pub state: Option<String>,
}

/// Dropping it sends what is still waiting.
pub(crate) struct Telemetry {
    #[cfg(feature = "otlp")]
    _traces: Option<traces::Exporter>,
    _logs: WorkerGuard,
}

impl Telemetry {
    pub fn filter(filter: &str) -> Result<EnvFilter> {
        // rmcp logs whole requests, and with them conversations, so only its own name turns it on.
        let parsed = EnvFilter::try_new(format!("rmcp=off,{filter}")).ok();
        // A misspelt level would pass for the name of a module, and silence all others.
        let has_level =
            |part: &str| part.contains('=') || part.trim().parse::<LevelFilter>().is_ok();
        parsed.filter(|_| filter.split(',').all(has_level)).ok_or_else(|| {
            Error::invalid("log", "must be a filter such as warn or threadkeep=debug")
        })
    }

    pub fn start(json: bool, filter: &str, traces_url: Option<String>) -> Result<Self> {
        let filter = Self::filter(filter)?;
        // Lines are dropped if nobody reads them, where waiting would stop the server.
        let (writer, guard) =
            NonBlockingBuilder::default().buffered_lines_limit(16_384).finish(Batches::default());
        let lines = tracing_subscriber::fmt::layer().with_writer(writer).log_internal_errors(false);
        let lines = match json {
            true => lines.json().flatten_event(true).with_span_list(false).boxed(),
            false => lines.with_ansi(io::stderr().is_terminal()).boxed(),
        };
        let subscriber = tracing_subscriber::registry().with(lines.with_filter(filter));
        #[cfg(feature = "otlp")]
        {
            let exporter = traces_url.map(traces::Exporter::new).transpose()?;
            subscriber.with(exporter.as_ref().map(traces::Exporter::layer)).init();
            Ok(Self { _traces: exporter, _logs: guard })
        }
        #[cfg(not(feature = "otlp"))]
        {
            subscriber.init();
            let absent = |_| {
                Err(Error::invalid("otlp_endpoint", "is set, and this build exports no traces"))
            };
            traces_url.map_or(Ok(Self { _logs: guard }), absent)
        }
    }
}

/// Standard error for the log's thread, which flushes it whenever no line waits.
#[derive(Default)]
struct Batches(Vec<u8>);

impl Write for Batches {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        // What a pipe takes in one piece, so that another process's lines come only between ours.
        if self.0.len() + line.len() > 4_096 {
            io::stderr().write_all(&std::mem::take(&mut self.0))?;
        }
        self.0.write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().write_all(&std::mem::take(&mut self.0))?;
        // Otherwise each request would wake this thread.
        std::thread::sleep(Duration::from_millis(2));
        Ok(())
    }
}

#[cfg(not(feature = "otlp"))]
pub(crate) fn continue_trace(_: &tracing::Span, _: &TraceContext) {}

#[cfg(not(feature = "otlp"))]
pub(crate) fn end_trace(_: &tracing::Span, _: &'static str, _: bool) -> Option<String> {
    None
}
