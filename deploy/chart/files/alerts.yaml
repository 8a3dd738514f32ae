# Only the leader sets some gauges and the standby shows 0, so replicas are combined with max.
groups:
  - name: steadypod
    rules:
      - alert: SteadypodNoLeader
        expr: (max(steadypod_leader) or vector(0)) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No operator leads, so nothing is failed over or handed over. Read the operator's logs.
      - alert: SteadypodWebhookDown
        expr: absent(steadypod_admissions_total)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No webhook replica is up, so new pods are admitted unprotected. Describe the webhook's pods.
      - alert: SteadypodWebhookUnreachable
        expr: max(steadypod_webhook_unreachable) > 0
        labels: {severity: critical}
        annotations:
          summary: The API server cannot call the webhook, most often for a firewall. `steadypod status` names the likely cause.
      - alert: SteadypodAdmissionFailing
        expr: sum(increase(steadypod_admissions_total{outcome=~"lookup-failed|fault"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The webhook admitted pods that it could not judge. Read its logs.
      - alert: SteadypodPodsUnprotected
        expr: max by (workload_namespace) (steadypod_namespace_workloads{state="unprotected"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Some opted-in pods lack a protection that only a new pod can get. The PodsUnprotected Events say what to restart.
      - alert: SteadypodHandoverOverdue
        expr: max by (workload_namespace) (steadypod_namespace_workloads{state="handover-overdue"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A replacement pod is not getting ready. The HandoverOverdue Events name the workload.
      - alert: SteadypodWorkloadStuck
        expr: max by (workload_namespace) (steadypod_namespace_workloads{state="stuck"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A pod on a dead node blocks its workload. The PodStuck Events say how to free it.
      - alert: SteadypodTaintStale
        # A node that is still dead keeps its taint rightly, and its lease is overdue.
        expr: max(steadypod_nodes{state="tainted"}) > max(steadypod_nodes{state="overdue"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A live node still has steadypod's taint. Look for WriteFailed Events.
      - alert: SteadypodCertificateExpiring
        expr: (max(steadypod_certificate_expiry_timestamp_seconds) > 0) - time() < 14 * 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The webhook's certificate ends within 14 days. Read the logs of the operator or cert-manager.
      - alert: SteadypodNodeSilent
        expr: max(max_over_time(steadypod_nodes{state="silent"}[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A node has stopped answering. The Events of nodes, in the namespace default, name it.
      - alert: SteadypodHoldGivenUp
        expr: sum(increase(steadypod_evictions_total{outcome="let-go"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A pod was evicted before its replacement was ready. The EvictionLetGo Events say why.
      - alert: SteadypodFastFailoverOff
        expr: max(steadypod_nodes{state="fast-path-off"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The operator cannot reach some kubelets, so the loss of their nodes takes a minute to notice.
      - alert: SteadypodPaused
        expr: max(steadypod_paused) > 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: steadypod has been paused for two hours, and protects nothing. Resume it.
