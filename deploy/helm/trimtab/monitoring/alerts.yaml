# A Prometheus rule file. The chart leaves out a group whose workers the release does not run.
groups:
  - name: trimtab-central
    rules:
      - alert: TrimtabWorkerMissing
        expr: |
          absent(trimtab_worker_ready{role="recommender"})
          or absent(trimtab_worker_ready{role="estimator"})
          or absent(trimtab_worker_ready{role="burst-policy"})
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No {{ $labels.role }} is running, or Prometheus does not scrape it.
      - alert: TrimtabClusterStale
        expr: max by (cluster) (trimtab_cluster_stale) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The objects of cluster {{ $labels.cluster }} are out of date. Check its watcher.
      - alert: TrimtabLogLag
        expr: max by (log) (trimtab_log_lag_messages) > 1000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A worker is {{ $value }} messages behind on the {{ $labels.log }} log.
      # This and a damaged checkpoint are met while starting, so the counter may never be seen at zero.
      - alert: TrimtabUsageLost
        expr: |
          sum(increase(trimtab_log_lost_messages_total[1h]) > 0
          or trimtab_log_lost_messages_total unless trimtab_log_lost_messages_total offset 1h) > 0
        labels: {severity: warning}
        annotations:
          summary: Usage left the log before a recommender read it. Raise --usage-log-size or --usage-log-age.
      - alert: TrimtabMessagesRejected
        expr: sum by (log) (increase(trimtab_rejected_messages_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Events on the {{ $labels.log }} log were rejected. `trimtab status` gives the last reason.
      - alert: TrimtabCheckpointDamaged
        expr: |
          sum(increase(trimtab_damaged_checkpoints_total[1h]) > 0
          or trimtab_damaged_checkpoints_total unless trimtab_damaged_checkpoints_total offset 1h) > 0
        labels: {severity: warning}
        annotations:
          summary: A recommender passed over a damaged checkpoint. Check the disk of NATS.
      - alert: TrimtabAdviceStalled
        expr: time() - max(trimtab_advice_round_timestamp_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No estimator has finished a round of advice for ten minutes.
      - alert: TrimtabBurstConfigInvalid
        expr: max(trimtab_burst_config_problems) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The burst configuration has a fault. `trimtab status` names it.
  - name: trimtab-watcher
    rules:
      - alert: TrimtabNoActiveWatcher
        expr: absent(trimtab_watcher_active == 1)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No watcher is active. It needs the API server, NATS and one central worker.
      - alert: TrimtabUsageSourceDown
        expr: trimtab_watcher_usage_source_up == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The watcher on {{ $labels.instance }} gets no usage from metrics-server or Prometheus.
      - alert: TrimtabKindUnreadable
        expr: max by (kind) (trimtab_watcher_kind_unreadable) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The watcher cannot read {{ $labels.kind }} objects, so answers leave them out.
  - name: trimtab-workers
    rules:
      - alert: TrimtabWorkerNotReady
        expr: trimtab_worker_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.role }} on {{ $labels.instance }} is not ready.
      - alert: TrimtabJobFailing
        expr: increase(trimtab_job_failures_total[10m]) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: A timed job keeps failing on {{ $labels.instance }}. Its log has the cause.
      - alert: TrimtabCgroupWritesFailing
        expr: trimtab_agent_containers{state="failed"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The agent on {{ $labels.instance }} cannot write the cgroups of {{ $value }} containers.
      - alert: TrimtabCgroupConflict
        expr: trimtab_agent_containers{state="conflict"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Another program sets the CPU quota of {{ $value }} containers on {{ $labels.instance }}.
