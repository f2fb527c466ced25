# Alert rules for Prometheus. docs/production.md says what to do about each.
# They expect the scrape job's name to contain "threadkeep", as the chart's does.
groups:
  - name: threadkeep
    rules:
      - alert: ThreadkeepDown
        expr: |
          max by (namespace, job) (up{job=~".*threadkeep.*"}) == 0
          or absent(up{job=~".*threadkeep.*"})
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No replica answers a scrape.

      - alert: ThreadkeepStoreDown
        expr: min by (namespace, job) (threadkeep_store_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A replica cannot reach all of its store.

      - alert: ThreadkeepRequestsFailing
        expr: |
          sum by (namespace, job) (
            rate(threadkeep_requests_total{door!="probes", code=~"unavailable|outcome_unknown"}[5m])
          )
          / sum by (namespace, job) (rate(threadkeep_requests_total{door!="probes"}[5m]))
          > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests fail."

      # A counter appears with its first event, which `increase` does not see. Hence the `unless`,
      # here and in the next rule.
      - alert: ThreadkeepStoreFull
        expr: |
          sum by (namespace, job) (
            increase(threadkeep_requests_total{code="store_full"}[10m]) > 0
            or (
              threadkeep_requests_total{code="store_full"}
              unless threadkeep_requests_total{code="store_full"} offset 10m
            )
          )
        labels: {severity: critical}
        annotations:
          summary: Writes are refused, because the store is full or a quota is used up.

      - alert: ThreadkeepRecordsDamaged
        expr: |
          sum by (namespace, job) (
            increase(threadkeep_requests_total{code="damaged"}[10m]) > 0
            or (
              threadkeep_requests_total{code="damaged"}
              unless threadkeep_requests_total{code="damaged"} offset 10m
            )
          )
        labels: {severity: critical}
        annotations:
          summary: Part of a record is gone from storage.

      # A replica may have found the loss before its first scrape.
      - alert: ThreadkeepStoreLost
        expr: |
          sum by (namespace, job) (
            increase(threadkeep_partitions_lost_total[15m]) > 0
            or (
              threadkeep_partitions_lost_total > 0
              unless threadkeep_partitions_lost_total offset 15m
            )
          )
        labels: {severity: warning}
        annotations:
          summary: Redis was lost or rolled back, and its records are restored from object storage.

      - alert: ThreadkeepRecoverySlow
        expr: max by (namespace, job) (threadkeep_partitions_recovering) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} partitions are still not restored."

      - alert: ThreadkeepStoreSlow
        expr: |
          histogram_quantile(0.99, sum by (namespace, job, le) (
            rate(threadkeep_store_call_duration_seconds_bucket[5m])
          )) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One call to the store in a hundred takes over {{ $value | humanizeDuration }}.

      - alert: ThreadkeepObjectsFailing
        expr: |
          sum by (namespace, job) (rate(threadkeep_object_calls_total{outcome="failed"}[5m]))
          / sum by (namespace, job) (rate(threadkeep_object_calls_total[5m]))
          > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls to object storage fail."

      - alert: ThreadkeepJobsBehind
        expr: max by (namespace, job, queue) (threadkeep_jobs_oldest_age_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A job on {{ $labels.queue }} has waited {{ $value | humanizeDuration }}.

      - alert: ThreadkeepKeysFileStale
        expr: max by (namespace, job) (threadkeep_keys_file_stale) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The keys file cannot be used, so revoked keys still work.
