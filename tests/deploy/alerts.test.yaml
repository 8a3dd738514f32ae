# For `promtool test rules`. Each case asks which alerts fire, so one that fires wrongly fails it too.
rule_files: [../../deploy/chart/files/alerts.yaml]
tests:
  - name: a healthy installation, with a node that is still dead, is quiet
    interval: 1m
    input_series:
      - &leader {series: 'steadypod_leader{pod="a"}', values: 1+0x60}
      - {series: 'steadypod_leader{pod="b"}', values: 0+0x60}
      - &webhook {series: 'steadypod_admissions_total{outcome="patched"}', values: 0+5x60}
      - {series: 'steadypod_admissions_total{outcome="fault"}', values: 3+0x60}
      - {series: 'steadypod_namespace_workloads{workload_namespace="shop",state="unprotected"}', values: 0+0x60}
      - {series: 'steadypod_nodes{state="tainted"}', values: 1+0x60}
      - {series: 'steadypod_nodes{state="overdue"}', values: 1+0x60}
      - {series: 'steadypod_certificate_expiry_timestamp_seconds{pod="a"}', values: 31536000+0x60}
      - &standby {series: 'steadypod_certificate_expiry_timestamp_seconds{pod="b"}', values: 0+0x60}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 45m, exp_samples: []}

  - name: a change of leader is quiet, though nobody knows the certificate meanwhile
    interval: 1m
    input_series: [*webhook, *standby, {series: steadypod_leader, values: 1 0 0 1+0x60}]
    promql_expr_test:
      - {expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 2m, exp_samples: []}
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}

  - name: no replica leads
    interval: 1m
    input_series: [*webhook, {series: steadypod_leader, values: 0+0x60}]
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: [{labels: '{alertname="SteadypodNoLeader"}', value: 1}]

  - name: nothing runs at all
    interval: 1m
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="SteadypodNoLeader"}', value: 1}
          - {labels: '{alertname="SteadypodWebhookDown"}', value: 1}

  - name: one pod could not be judged
    interval: 1m
    input_series: [*leader, {series: 'steadypod_admissions_total{outcome="lookup-failed"}', values: 0 0 1+0x60}]
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: [{labels: '{alertname="SteadypodAdmissionFailing"}', value: 1}]
      - {expr: ALERTS, eval_time: 15m, exp_samples: []}

  - name: workloads in trouble fire in order of urgency, through a change of leader
    interval: 1m
    input_series:
      - *leader
      - *webhook
      - {series: 'steadypod_namespace_workloads{workload_namespace="shop",state="stuck"}', values: 1+0x60}
      - {series: 'steadypod_namespace_workloads{workload_namespace="shop",state="handover-overdue"}', values: 1+0x60}
      - {series: 'steadypod_namespace_workloads{workload_namespace="shop",state="unprotected",pod="a"}', values: 2+0x19 0+0x40}
      - {series: 'steadypod_namespace_workloads{workload_namespace="shop",state="unprotected",pod="b"}', values: 0+0x19 2+0x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: [&stuck {labels: '{alertname="SteadypodWorkloadStuck"}', value: 1}]
      - expr: *firing
        eval_time: 29m
        exp_samples: [*stuck, &overdue {labels: '{alertname="SteadypodHandoverOverdue"}', value: 1}]
      - expr: *firing
        eval_time: 31m
        exp_samples: [*stuck, *overdue, {labels: '{alertname="SteadypodPodsUnprotected"}', value: 1}]

  - name: a node came back and kept its taint
    interval: 1m
    input_series:
      - *leader
      - *webhook
      - {series: 'steadypod_nodes{state="tainted"}', values: 1+0x60}
      - {series: 'steadypod_nodes{state="overdue"}', values: 1+0x9 0+0x50}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m, exp_samples: []}
      - expr: *firing
        eval_time: 16m
        exp_samples: [{labels: '{alertname="SteadypodTaintStale"}', value: 1}]

  - name: the certificate has 14 days and 10 minutes left
    interval: 1m
    input_series:
      - *leader
      - *webhook
      - *standby
      - {series: 'steadypod_certificate_expiry_timestamp_seconds{pod="a"}', values: 1210200+0x60}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 9m, exp_samples: []}
      - expr: *firing
        eval_time: 22m
        exp_samples: [{labels: '{alertname="SteadypodCertificateExpiring"}', value: 1}]

  - name: an alert on a workload names its namespace
    interval: 1m
    input_series:
      - *leader
      - *webhook
      - {series: 'steadypod_namespace_workloads{workload_namespace="shop",state="stuck"}', values: 1+0x60}
    promql_expr_test:
      - expr: count by (workload_namespace) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples: [{labels: '{workload_namespace="shop"}', value: 1}]

  - name: a node is silent for one scrape, and later a hold is given up
    interval: 1m
    input_series:
      - *leader
      - *webhook
      - {series: 'steadypod_nodes{state="silent"}', values: 0 1 0+0x60}
      - {series: 'steadypod_evictions_total{outcome="let-go"}', values: 0+0x19 1+0x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: [{labels: '{alertname="SteadypodNodeSilent"}', value: 1}]
      - expr: *firing
        eval_time: 21m
        exp_samples: [{labels: '{alertname="SteadypodHoldGivenUp"}', value: 1}]
      - {expr: ALERTS, eval_time: 35m, exp_samples: []}

  - name: a blocked kubelet port and a pause are forgotten
    interval: 1m
    input_series:
      - {series: steadypod_leader, values: 1+0x130}
      - {series: 'steadypod_admissions_total{outcome="patched"}', values: 0+0x130}
      - {series: 'steadypod_nodes{state="fast-path-off"}', values: 1+0x130}
      - {series: steadypod_paused, values: 1+0x130}
    promql_expr_test:
      - expr: *firing
        eval_time: 119m
        exp_samples: [&off {labels: '{alertname="SteadypodFastFailoverOff"}', value: 1}]
      - expr: *firing
        eval_time: 121m
        exp_samples: [*off, {labels: '{alertname="SteadypodPaused"}', value: 1}]

  - name: the webhook runs, and the API server cannot reach it
    interval: 1m
    input_series: [*leader, *webhook, {series: steadypod_webhook_unreachable, values: 0 1+0x60}]
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: [{labels: '{alertname="SteadypodWebhookUnreachable"}', value: 1}]
