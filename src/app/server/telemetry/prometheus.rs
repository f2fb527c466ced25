//! Keeps the metrics, and writes them for Prometheus. Every label's value is a word of our own.

use std::convert::Infallible;
use std::time::Duration;

use metrics::{describe_counter, describe_gauge, describe_histogram, gauge};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};

use crate::Threadkeep;
use crate::services::worker::backlogs;

const SECONDS: [f64; 14] =
    [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 30.0];
/// A scrape must not wait for a store that is down.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(crate) struct Metrics(PrometheusHandle);

impl Metrics {
    /// Makes itself the process's recorder.
    pub fn install() -> std::io::Result<Self> {
        let handle = PrometheusBuilder::new()
            .set_buckets(&SECONDS)
            .and_then(PrometheusBuilder::install_recorder);
        let handle = handle.map_err(std::io::Error::other)?;
        describe_counter!(
            "threadkeep_requests_total",
            "Requests that have ended, by error code or ok."
        );
        describe_histogram!("threadkeep_request_duration_seconds", "How long requests took.");
        describe_gauge!(
            "threadkeep_requests_in_flight",
            "Requests that count against --max-in-flight."
        );
        describe_gauge!(
            "threadkeep_followers",
            "Streams and waiting calls, which count against --max-followers."
        );
        describe_gauge!(
            "threadkeep_buffered_bytes",
            "Bodies and replies, which count against --max-buffered-bytes."
        );
        describe_counter!(
            "threadkeep_store_calls_total",
            "Scripts run on Redis or the embedded store."
        );
        describe_histogram!(
            "threadkeep_store_call_duration_seconds",
            "How long they took, over all attempts."
        );
        describe_counter!("threadkeep_store_retries_total", "Further attempts at a script.");
        describe_gauge!(
            "threadkeep_store_up",
            "Whether all of the store answered during this scrape."
        );
        describe_counter!(
            "threadkeep_object_calls_total",
            "Reads, writes and removals in object storage."
        );
        describe_histogram!("threadkeep_object_call_duration_seconds", "How long they took.");
        describe_counter!("threadkeep_jobs_total", "Background jobs that this replica has run.");
        describe_gauge!(
            "threadkeep_search_cache_bytes",
            "About how much memory search indexes take."
        );
        describe_gauge!("threadkeep_jobs_due", "Jobs in the store that wait for a replica.");
        describe_gauge!(
            "threadkeep_jobs_oldest_age_seconds",
            "How long the oldest of them has waited."
        );
        describe_gauge!(
            "threadkeep_keys_file_stale",
            "Whether the keys file has changed and cannot be used."
        );
        describe_counter!(
            "threadkeep_partitions_lost_total",
            "Partitions that this replica has found lost or rolled back."
        );
        describe_gauge!("threadkeep_partitions_recovering", "Partitions that are being restored.");
        describe_counter!(
            "threadkeep_restored_records_total",
            "Records that its job has brought back."
        );
        describe_counter!(
            "threadkeep_recovery_forks_total",
            "Threads that had two lines of turns after a rollback."
        );
        describe_gauge!("threadkeep_build_info", "The version.");
        gauge!("threadkeep_build_info", "version" => env!("CARGO_PKG_VERSION")).set(1);
        gauge!("threadkeep_keys_file_stale").set(0);
        metrics::counter!("threadkeep_store_retries_total").absolute(0);
        metrics::counter!("threadkeep_partitions_lost_total").absolute(0);
        gauge!("threadkeep_partitions_recovering").set(0);
        Ok(Self(handle))
    }

    /// Folds timings into their buckets, so that they do not pile up while nobody scrapes.
    pub async fn tend(&self) -> Infallible {
        loop {
            tokio::time::sleep(Duration::from_secs(2)).await;
            self.0.run_upkeep();
        }
    }

    pub async fn render(&self, keep: &Threadkeep) -> String {
        let backlogs = tokio::time::timeout(PATIENCE, backlogs(keep.services()))
            .await
            .ok()
            .and_then(Result::ok);
        gauge!("threadkeep_store_up").set(u8::from(backlogs.is_some()));
        for (queue, backlog) in backlogs.into_iter().flatten() {
            gauge!("threadkeep_jobs_due", "queue" => queue).set(backlog.due as f64);
            gauge!("threadkeep_jobs_oldest_age_seconds", "queue" => queue).set(backlog.oldest);
        }
        self.0.render()
    }
}
