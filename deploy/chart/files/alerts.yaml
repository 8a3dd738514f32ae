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
      - alert: SteadypodAdmissionFailing
        expr: sum(increase(steadypod_admissions_total{outcome=~"lookup-failed|fault"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The webhook admitted pods that it could not judge. Read its logs.
      - alert: SteadypodPodsUnprotected
        expr: max(steadypod_workloads{state="unprotected"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Some opted-in pods lack a protection that only a new pod can get. The PodsUnprotected Events say what to restart.
      - alert: SteadypodHandoverOverdue
        expr: max(steadypod_workloads{state="handover-overdue"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A replacement pod is not getting ready. The HandoverOverdue Events name the workload.
      - alert: SteadypodWorkloadStuck
        expr: max(steadypod_workloads{state="stuck"}) > 0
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
