# For `promtool test rules`. Each case lists all the alerts that fire.
rule_files: [../../deploy/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a healthy server, with callers' mistakes and a failed probe now and then
    interval: 1m
    input_series:
      - series: 'up{job="threadkeep"}'
        values: '1x30'
      - series: 'threadkeep_store_up{job="threadkeep"}'
        values: '1x30'
      - series: 'threadkeep_keys_file_stale{job="threadkeep"}'
        values: '0x30'
      - series: 'threadkeep_requests_total{job="threadkeep", door="mcp", code="ok"}'
        values: '0+100x30'
      - series: 'threadkeep_requests_total{job="threadkeep", door="mcp", code="not_found"}'
        values: '0+50x30'
      - series: 'threadkeep_requests_total{job="threadkeep", door="probes", code="unavailable"}'
        values: '0+5x30'
      - series: 'threadkeep_store_call_duration_seconds_bucket{job="threadkeep", le="0.005"}'
        values: '0+100x30'
      - series: 'threadkeep_store_call_duration_seconds_bucket{job="threadkeep", le="+Inf"}'
        values: '0+100x30'
      - series: 'threadkeep_object_calls_total{job="threadkeep", outcome="ok"}'
        values: '0+10x30'
      - series: 'threadkeep_object_calls_total{job="threadkeep", outcome="refused"}'
        values: '0+10x30'
      - series: 'threadkeep_jobs_oldest_age_seconds{job="threadkeep", queue="objects"}'
        values: '2x30'
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: []

  - name: one replica of two is down
    interval: 1m
    input_series:
      - series: 'up{job="threadkeep"}'
        values: '1x30'
      - series: 'up{job="threadkeep", instance="b"}'
        values: '0x30'
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: []

  - name: scrapes fail
    interval: 1m
    input_series:
      - series: 'up{job="threadkeep"}'
        values: '0x30'
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="ThreadkeepDown"}', value: 1}]

  - name: the last replica is gone
    interval: 1m
    input_series:
      - series: 'up{job="threadkeep"}'
        values: '1 1 1 stale'
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="ThreadkeepDown"}', value: 1}]

  - name: Redis is down
    interval: 1m
    input_series:
      - series: 'up{job="threadkeep"}'
        values: '1x30'
      - series: 'threadkeep_store_up{job="threadkeep"}'
        values: '0x30'
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="ThreadkeepStoreDown"}', value: 1}]

  - name: writes end in doubt
    interval: 1m
    input_series:
      - series: 'up{job="threadkeep"}'
        values: '1x30'
      - series: 'threadkeep_requests_total{job="threadkeep", door="mcp", code="ok"}'
        values: '0+100x30'
      - series: 'threadkeep_requests_total{job="threadkeep", door="mcp", code="outcome_unknown"}'
        values: '0+5x30'
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="ThreadkeepRequestsFailing"}', value: 1}]

  - name: refusals go on
    interval: 1m
    input_series:
      - series: 'up{job="threadkeep"}'
        values: '1x30'
      - series: 'threadkeep_requests_total{job="threadkeep", door="mcp", code="store_full"}'
        values: '0+1x30'
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="ThreadkeepStoreFull"}', value: 1}]

  - name: one damaged record, the first that this replica has seen
    interval: 1m
    input_series:
      - series: 'up{job="threadkeep"}'
        values: '1x30'
      - series: 'threadkeep_requests_total{job="threadkeep", door="mcp", code="damaged"}'
        values: '_x10 1x20'
    promql_expr_test:
      - expr: *firing
        eval_time: 12m
        exp_samples: [{labels: '{alertname="ThreadkeepRecordsDamaged"}', value: 1}]
      - expr: *firing
        eval_time: 25m
        exp_samples: []

  - name: Redis is slow
    interval: 1m
    input_series:
      - series: 'up{job="threadkeep"}'
        values: '1x30'
      - series: 'threadkeep_store_call_duration_seconds_bucket{job="threadkeep", le="0.25"}'
        values: '0+90x30'
      - series: 'threadkeep_store_call_duration_seconds_bucket{job="threadkeep", le="1"}'
        values: '0+100x30'
      - series: 'threadkeep_store_call_duration_seconds_bucket{job="threadkeep", le="+Inf"}'
        values: '0+100x30'
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="ThreadkeepStoreSlow"}', value: 1}]

  - name: object storage is down
    interval: 1m
    input_series:
      - series: 'up{job="threadkeep"}'
        values: '1x30'
      - series: 'threadkeep_object_calls_total{job="threadkeep", outcome="failed"}'
        values: '0+1x30'
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="ThreadkeepObjectsFailing"}', value: 1}]

  - name: jobs wait
    interval: 1m
    input_series:
      - series: 'up{job="threadkeep"}'
        values: '1x30'
      - series: 'threadkeep_jobs_oldest_age_seconds{job="threadkeep", queue="objects"}'
        values: '0+60x30'
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="ThreadkeepJobsBehind"}', value: 1}]

  - name: Redis is lost, and restored within a scrape
    interval: 1m
    input_series:
      - series: 'up{job="threadkeep"}'
        values: '1x30'
      - series: 'threadkeep_partitions_lost_total{job="threadkeep"}'
        values: '0x5 64x25'
    promql_expr_test:
      - expr: *firing
        eval_time: 8m
        exp_samples: [{labels: '{alertname="ThreadkeepStoreLost"}', value: 1}]
      - expr: *firing
        eval_time: 25m
        exp_samples: []

  - name: a recovery does not end
    interval: 1m
    input_series:
      - series: 'up{job="threadkeep"}'
        values: '1x30'
      - series: 'threadkeep_partitions_recovering{job="threadkeep"}'
        values: '64x30'
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="ThreadkeepRecoverySlow"}', value: 1}]

  - name: the keys file is broken
    interval: 1m
    input_series:
      - series: 'up{job="threadkeep"}'
        values: '1x30'
      - series: 'threadkeep_keys_file_stale{job="threadkeep"}'
        values: '1x30'
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="ThreadkeepKeysFileStale"}', value: 1}]
