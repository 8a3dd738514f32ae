image:
  repository: steadypod
  tag: "" # By default, the chart's appVersion.
  digest: "" # Such as sha256:0123..., in place of the tag.
  pullPolicy: IfNotPresent
  pullSecrets: []

# Settings for every workload that does not say otherwise, such as {drain-seconds: 20}.
defaults: {}

# The off switch. It settles every handover and lifts every taint.
paused: false

# steadypod stays out of these namespaces, and out of its own.
excludedNamespaces: [kube-system, kube-public, kube-node-lease]
# A label selector that confines it further.
namespaceSelector: {}

webhook:
  replicas: 2
  # A private GKE control plane reaches only 443 and 10250. On the host's network 10260 stands in for 10250.
  port: 10250
  # For a control plane that cannot reach pods, as on EKS with an overlay network.
  hostNetwork: false
  # No CPU limit: throttling would delay the creation of every pod.
  resources:
    requests: {cpu: 200m, memory: 128Mi}
    limits: {memory: 384Mi}

operator:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 512Mi}

# Resets connections that hang on a lost node's pods. It runs on every node, on the host's network, with NET_ADMIN.
agent:
  enabled: false
  resources:
    requests: {cpu: 5m, memory: 64Mi}
    limits: {memory: 256Mi}

# By default the chart brings its own class, which outranks other pods but preempts none.
priorityClassName: ""
nodeSelector: {kubernetes.io/os: linux}
tolerations: []
affinity: {}
podAnnotations: {}
podLabels: {}
commonLabels: {}
extraEnv: []
serviceAccount:
  annotations: {}

# A ValidatingAdmissionPolicy that limits steadypod's writes to the fields it needs.
writePolicy:
  enabled: true

# Have cert-manager issue the webhook's certificate, in place of the operator.
certManager:
  enabled: false
  issuerRef: {} # By default, a self-signed Issuer. Any other must fill in ca.crt.

networkPolicy:
  enabled: false
  apiServer: [] # The peers that may call the webhook. By default, all.
  scrapers: [] # The peers that may read metrics. By default, all.

monitoring:
  # These two need the Prometheus Operator, and get the labels by which your Prometheus selects them.
  serviceMonitor:
    enabled: false
  prometheusRule:
    enabled: false
  labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
