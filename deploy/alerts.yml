# Prometheus alert rules for viewcount's workers. docs/alerts.md says what to do about each.
# They take one scrape job to be the workers of one counter.
groups:
  - name: viewcount
    rules:
      - alert: ViewcountNoWorker
        expr: sum by (job) (max_over_time(viewcount_partitions[1d])) > 0 unless sum by (job) (viewcount_partitions) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "No worker of {{ $labels.job }} owns a partition."

      - alert: ViewcountStalled
        expr: viewcount_stalled == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not counting; its /readyz says why."

      # A worker mends the log's loss as soon as it starts, so the first scrape may already show it.
      - alert: ViewcountRecordsLost
        expr: |
          increase(viewcount_lost_records_total[1h]) > 0
          or (viewcount_lost_records_total > 0 and time() - process_start_time_seconds < 3600)
        labels: {severity: critical}
        annotations:
          summary: "Kafka dropped records before {{ $labels.job }} had counted them."

      - alert: ViewcountLogReplaced
        expr: |
          increase(viewcount_log_changes_total{change!="expired"}[1h]) > 0
          or (viewcount_log_changes_total{change!="expired"} > 0 and ignoring (change) time() - process_start_time_seconds < 3600)
        labels: {severity: warning}
        annotations:
          summary: "The topic of {{ $labels.job }} has changed under it: {{ $labels.change }}."

      - alert: ViewcountLagging
        expr: max by (job) (viewcount_lag_seconds) > 120
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The counts of {{ $labels.job }} are {{ $value | humanizeDuration }} behind."

      - alert: ViewcountRejecting
        expr: |
          sum by (job) (rate(viewcount_events_total{outcome="reject"}[5m]))
          / sum by (job) (rate(viewcount_events_total[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} rejects {{ $value | humanizePercentage }} of its records."

      - alert: ViewcountSlowFlushes
        expr: rate(viewcount_flush_seconds_sum[5m]) / rate(viewcount_flush_seconds_count[5m]) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A flush of {{ $labels.instance }} takes {{ $value | humanizeDuration }}."

      - alert: ViewcountReloading
        expr: |
          sum by (job) (rate(viewcount_reloaded_claims_total[5m]))
          > 5 * sum by (job) (rate(viewcount_events_total[5m])) + 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Redis keeps losing the claims of {{ $labels.job }}."

      - alert: ViewcountUnsteady
        expr: increase(viewcount_restarts_total[5m]) + increase(viewcount_rebalances_total[5m]) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps starting over."
