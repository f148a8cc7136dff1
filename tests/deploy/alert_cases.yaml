rule_files: [../../deploy/helm/trimtab/monitoring/alerts.yaml]
tests:
  - name: a role that is gone
    interval: 1m
    input_series:
      - {series: 'trimtab_worker_ready{role="recommender"}', values: '1x60'}
      - {series: 'trimtab_worker_ready{role="burst-policy"}', values: '1x60'}
      - {series: 'trimtab_worker_ready{role="estimator"}', values: '1x5 stale'}
    alert_rule_test:
      - {eval_time: 15m, alertname: TrimtabWorkerMissing}
      - eval_time: 17m
        alertname: TrimtabWorkerMissing
        exp_alerts:
          - exp_labels: {severity: critical, role: estimator}
            exp_annotations:
              summary: No estimator is running, or Prometheus does not scrape it.
  - name: one stale cluster, seen by two workers
    interval: 1m
    input_series:
      - {series: 'trimtab_cluster_stale{cluster="a",instance="1"}', values: '0x5 1x30'}
      - {series: 'trimtab_cluster_stale{cluster="a",instance="2"}', values: '0x5 1x30'}
      - {series: 'trimtab_cluster_stale{cluster="b",instance="1"}', values: '0x40'}
    alert_rule_test:
      - {eval_time: 10m, alertname: TrimtabClusterStale}
      - eval_time: 12m
        alertname: TrimtabClusterStale
        exp_alerts:
          - exp_labels: {severity: critical, cluster: a}
            exp_annotations:
              summary: The objects of cluster a are out of date. Check its watcher.
  - name: a lag that lasts, unlike that of a start
    interval: 1m
    input_series:
      - {series: 'trimtab_log_lag_messages{log="usage"}', values: '0x5 5000x30'}
      - {series: 'trimtab_log_lag_messages{log="objects"}', values: '9000x4 0x30'}
    alert_rule_test:
      - {eval_time: 15m, alertname: TrimtabLogLag}
      - eval_time: 17m
        alertname: TrimtabLogLag
        exp_alerts:
          - exp_labels: {severity: warning, log: usage}
            exp_annotations:
              summary: A worker is 5000 messages behind on the usage log.
  - name: usage lost
    interval: 1m
    input_series:
      - {series: 'trimtab_log_lost_messages_total', values: '0x5 7x30'}
    alert_rule_test:
      - {eval_time: 5m, alertname: TrimtabUsageLost}
      - eval_time: 7m
        alertname: TrimtabUsageLost
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Usage left the log before a recommender read it. Raise --usage-log-size or --usage-log-age.
  - name: one rejected event
    interval: 1m
    input_series:
      - {series: 'trimtab_rejected_messages_total{log="usage"}', values: '0x5 1x30'}
      - {series: 'trimtab_rejected_messages_total{log="objects"}', values: '3x40'}
    alert_rule_test:
      - {eval_time: 30m, alertname: TrimtabMessagesRejected}
      - eval_time: 7m
        alertname: TrimtabMessagesRejected
        exp_alerts:
          - exp_labels: {severity: warning, log: usage}
            exp_annotations:
              summary: Events on the usage log were rejected. `trimtab status` gives the last reason.
  - name: a damaged checkpoint, met while starting
    interval: 1m
    input_series:
      - {series: 'trimtab_damaged_checkpoints_total', values: '_x5 1x90'}
    alert_rule_test:
      - {eval_time: 90m, alertname: TrimtabCheckpointDamaged}
      - eval_time: 7m
        alertname: TrimtabCheckpointDamaged
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A recommender passed over a damaged checkpoint. Check the disk of NATS.
  - name: advice that stops
    interval: 1m
    input_series:
      - {series: 'trimtab_advice_round_timestamp_seconds', values: '0+60x10 600x30'}
    alert_rule_test:
      - {eval_time: 24m, alertname: TrimtabAdviceStalled}
      - eval_time: 27m
        alertname: TrimtabAdviceStalled
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No estimator has finished a round of advice for ten minutes.
  - name: a faulty burst configuration
    interval: 1m
    input_series:
      - {series: 'trimtab_burst_config_problems', values: '0x5 1x30'}
    alert_rule_test:
      - {eval_time: 15m, alertname: TrimtabBurstConfigInvalid}
      - eval_time: 17m
        alertname: TrimtabBurstConfigInvalid
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The burst configuration has a fault. `trimtab status` names it.
  - name: only a standby is left
    interval: 1m
    input_series:
      - {series: 'trimtab_watcher_active{instance="1"}', values: '1x5 stale'}
      - {series: 'trimtab_watcher_active{instance="2"}', values: '0x40'}
    alert_rule_test:
      - {eval_time: 15m, alertname: TrimtabNoActiveWatcher}
      - eval_time: 17m
        alertname: TrimtabNoActiveWatcher
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No watcher is active. It needs the API server, NATS and one central worker.
  - name: metrics-server is away
    interval: 1m
    input_series:
      - {series: 'trimtab_watcher_usage_source_up{instance="1"}', values: '1x5 0x30'}
    alert_rule_test:
      - {eval_time: 15m, alertname: TrimtabUsageSourceDown}
      - eval_time: 17m
        alertname: TrimtabUsageSourceDown
        exp_alerts:
          - exp_labels: {severity: warning, instance: "1"}
            exp_annotations:
              summary: The watcher on 1 gets no usage from metrics-server or Prometheus.
  - name: a kind is forbidden
    interval: 1m
    input_series:
      - {series: 'trimtab_watcher_kind_unreadable{kind="Job"}', values: '0x5 1x30'}
      - {series: 'trimtab_watcher_kind_unreadable{kind="Pod"}', values: '0x40'}
    alert_rule_test:
      - {eval_time: 20m, alertname: TrimtabKindUnreadable}
      - eval_time: 22m
        alertname: TrimtabKindUnreadable
        exp_alerts:
          - exp_labels: {severity: warning, kind: Job}
            exp_annotations:
              summary: The watcher cannot read Job objects, so answers leave them out.
  - name: a worker that stays unready
    interval: 1m
    input_series:
      - {series: 'trimtab_worker_ready{role="web",instance="1"}', values: '1x5 0x30'}
    alert_rule_test:
      - {eval_time: 15m, alertname: TrimtabWorkerNotReady}
      - eval_time: 17m
        alertname: TrimtabWorkerNotReady
        exp_alerts:
          - exp_labels: {severity: warning, role: web, instance: "1"}
            exp_annotations:
              summary: The web on 1 is not ready.
  - name: a job that fails again and again, unlike one that failed once
    interval: 1m
    input_series:
      - {series: 'trimtab_job_failures_total{instance="1"}', values: '0+1x60'}
      - {series: 'trimtab_job_failures_total{instance="2"}', values: '0 1x60'}
    alert_rule_test:
      - {eval_time: 19m, alertname: TrimtabJobFailing}
      - eval_time: 25m
        alertname: TrimtabJobFailing
        exp_alerts:
          - exp_labels: {severity: warning, instance: "1"}
            exp_annotations:
              summary: A timed job keeps failing on 1. Its log has the cause.
  - name: cgroup writes fail
    interval: 1m
    input_series:
      - {series: 'trimtab_agent_containers{state="failed",instance="1"}', values: '0x5 2x30'}
      - {series: 'trimtab_agent_containers{state="applied",instance="1"}', values: '9x40'}
    alert_rule_test:
      - {eval_time: 10m, alertname: TrimtabCgroupWritesFailing}
      - eval_time: 12m
        alertname: TrimtabCgroupWritesFailing
        exp_alerts:
          - exp_labels: {severity: warning, state: failed, instance: "1"}
            exp_annotations:
              summary: The agent on 1 cannot write the cgroups of 2 containers.
  - name: another program sets quotas
    interval: 1m
    input_series:
      - {series: 'trimtab_agent_containers{state="conflict",instance="1"}', values: '0x5 2x30'}
    alert_rule_test:
      - {eval_time: 20m, alertname: TrimtabCgroupConflict}
      - eval_time: 22m
        alertname: TrimtabCgroupConflict
        exp_alerts:
          - exp_labels: {severity: warning, state: conflict, instance: "1"}
            exp_annotations:
              summary: Another program sets the CPU quota of 2 containers on 1.
