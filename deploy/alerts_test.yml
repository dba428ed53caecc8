# Unit tests of alerts.yml, for `promtool test rules`. Job a is in trouble, and job b only nearly.
rule_files: [alerts.yml]
tests:
  - name: the last worker goes
    interval: 1m
    input_series:
      - {series: 'viewcount_partitions{job="a", instance="a:1"}', values: 8x5 stale}
      - {series: 'viewcount_partitions{job="b", instance="b:1"}', values: 8x5 stale}
      - {series: 'viewcount_partitions{job="b", instance="b:2"}', values: 0x6 8x30}
    alert_rule_test:
      - {alertname: ViewcountNoWorker, eval_time: 8m}
      - alertname: ViewcountNoWorker
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: a, severity: critical}
            exp_annotations: {summary: "No worker of a owns a partition."}

  - name: a stall lasts
    interval: 1m
    input_series:
      - {series: 'viewcount_stalled{job="a", instance="a:1"}', values: 0 1x10}
      - {series: 'viewcount_stalled{job="b", instance="b:1"}', values: 0 1 0 1 0 1}
    alert_rule_test:
      - {alertname: ViewcountStalled, eval_time: 2m}
      - alertname: ViewcountStalled
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: a, instance: "a:1", severity: critical}
            exp_annotations: {summary: "a:1 is not counting; its /readyz says why."}

  - name: records expire under a running worker
    interval: 1m
    input_series:
      - {series: 'viewcount_lost_records_total{job="a", instance="a:1"}', values: 0x10 7x90}
      - {series: 'viewcount_lost_records_total{job="b", instance="b:1"}', values: 0x100}
    alert_rule_test:
      - {alertname: ViewcountRecordsLost, eval_time: 9m}
      - {alertname: ViewcountRecordsLost, eval_time: 80m}
      - alertname: ViewcountRecordsLost
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: a, instance: "a:1", severity: critical}
            exp_annotations: {summary: "Kafka dropped records before a had counted them."}

  - name: records have expired before the first scrape
    interval: 1m
    input_series:
      - {series: 'viewcount_lost_records_total{job="a", instance="a:1"}', values: 7x90}
      - {series: 'process_start_time_seconds{job="a", instance="a:1"}', values: 0x90}
    alert_rule_test:
      - {alertname: ViewcountRecordsLost, eval_time: 70m}
      - alertname: ViewcountRecordsLost
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: a, instance: "a:1", severity: critical}
            exp_annotations: {summary: "Kafka dropped records before a had counted them."}

  - name: the log is truncated
    interval: 1m
    input_series:
      - {series: 'viewcount_log_changes_total{job="a", instance="a:1", change="truncated"}', values: 0x5 1x90}
      - {series: 'viewcount_log_changes_total{job="b", instance="b:1", change="expired"}', values: 0x5 1x90}
    alert_rule_test:
      - {alertname: ViewcountLogReplaced, eval_time: 4m}
      - {alertname: ViewcountLogReplaced, eval_time: 80m}
      - alertname: ViewcountLogReplaced
        eval_time: 7m
        exp_alerts:
          - exp_labels: {change: truncated, job: a, instance: "a:1", severity: warning}
            exp_annotations: {summary: "The topic of a has changed under it: truncated."}

  - name: the topic was made again before the first scrape
    interval: 1m
    input_series:
      - {series: 'viewcount_log_changes_total{job="a", instance="a:1", change="new_topic"}', values: 1x90}
      - {series: 'process_start_time_seconds{job="a", instance="a:1"}', values: 0x90}
    alert_rule_test:
      - {alertname: ViewcountLogReplaced, eval_time: 70m}
      - alertname: ViewcountLogReplaced
        eval_time: 1m
        exp_alerts:
          - exp_labels: {change: new_topic, job: a, instance: "a:1", severity: warning}
            exp_annotations: {summary: "The topic of a has changed under it: new_topic."}

  - name: one partition lags
    interval: 1m
    input_series:
      - {series: 'viewcount_lag_seconds{job="a", instance="a:1", partition="0"}', values: 300x20}
      - {series: 'viewcount_lag_seconds{job="a", instance="a:1", partition="1"}', values: 0x20}
      - {series: 'viewcount_lag_seconds{job="b", instance="b:1", partition="0"}', values: 100x20}
    alert_rule_test:
      - {alertname: ViewcountLagging, eval_time: 9m}
      - alertname: ViewcountLagging
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: a, severity: warning}
            exp_annotations: {summary: "The counts of a are 5m 0s behind."}

  - name: many records are rejected
    interval: 1m
    input_series:
      - {series: 'viewcount_events_total{job="a", instance="a:1", outcome="view"}', values: 0+900x30}
      - {series: 'viewcount_events_total{job="a", instance="a:1", outcome="reject"}', values: 0+100x30}
      - {series: 'viewcount_events_total{job="b", instance="b:1", outcome="view"}', values: 0+995x30}
      - {series: 'viewcount_events_total{job="b", instance="b:1", outcome="reject"}', values: 0+5x30}
    alert_rule_test:
      - {alertname: ViewcountRejecting, eval_time: 9m}
      - alertname: ViewcountRejecting
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: a, severity: warning}
            exp_annotations: {summary: "a rejects 10% of its records."}

  - name: flushes are slow
    interval: 1m
    input_series:
      - {series: 'viewcount_flush_seconds_sum{job="a", instance="a:1"}', values: 0+60x30}
      - {series: 'viewcount_flush_seconds_count{job="a", instance="a:1"}', values: 0+8x30}
      - {series: 'viewcount_flush_seconds_sum{job="b", instance="b:1"}', values: 0+60x30}
      - {series: 'viewcount_flush_seconds_count{job="b", instance="b:1"}', values: 0+15x30}
    alert_rule_test:
      - {alertname: ViewcountSlowFlushes, eval_time: 9m}
      - alertname: ViewcountSlowFlushes
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: a, instance: "a:1", severity: warning}
            exp_annotations: {summary: "A flush of a:1 takes 7.5s."}

  - name: Redis loses claims again and again, not once
    interval: 1m
    input_series:
      - {series: 'viewcount_reloaded_claims_total{job="a", instance="a:1"}', values: 0+900000x30}
      - {series: 'viewcount_events_total{job="a", instance="a:1", outcome="view"}', values: 0+60000x30}
      - {series: 'viewcount_reloaded_claims_total{job="b", instance="b:1"}', values: 0x12 90000000x20}
      - {series: 'viewcount_events_total{job="b", instance="b:1", outcome="view"}', values: 0+60000x30}
    alert_rule_test:
      - {alertname: ViewcountReloading, eval_time: 14m}
      - alertname: ViewcountReloading
        eval_time: 17m
        exp_alerts:
          - exp_labels: {job: a, severity: warning}
            exp_annotations: {summary: "Redis keeps losing the claims of a."}

  - name: a worker starts over all the time, not in one deployment
    interval: 1m
    input_series:
      - {series: 'viewcount_restarts_total{job="a", instance="a:1"}', values: 0+2x30}
      - {series: 'viewcount_rebalances_total{job="a", instance="a:1"}', values: 0+2x30}
      - {series: 'viewcount_restarts_total{job="b", instance="b:1"}', values: 0x30}
      - {series: 'viewcount_rebalances_total{job="b", instance="b:1"}', values: 0x15 0+9x4 36x10}
    alert_rule_test:
      - {alertname: ViewcountUnsteady, eval_time: 14m}
      - alertname: ViewcountUnsteady
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: a, instance: "a:1", severity: warning}
            exp_annotations: {summary: "a:1 keeps starting over."}
