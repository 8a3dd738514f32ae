image: {repository: example.com/steadypod, tag: "1", pullPolicy: Always, pullSecrets: [{name: registry}]}
defaults: {drain-seconds: 20s, surge: false}
paused: true
excludedNamespaces: [kube-system, istio-system]
namespaceSelector:
  matchLabels: {team: shop}
  matchExpressions: [{key: tier, operator: Exists}]
priorityClassName: system-cluster-critical
tolerations: [{key: infra, operator: Exists}]
podAnnotations: {example.com/owner: platform}
agent: {enabled: true}
certManager: {enabled: true}
networkPolicy:
  enabled: true
  apiServer: [{ipBlock: {cidr: 192.0.2.0/24}}]
  scrapers: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
monitoring:
  serviceMonitor: {enabled: true}
  prometheusRule: {enabled: true}
  dashboard: {enabled: true}
  labels: {release: prometheus}
podLabels: {team: platform, app.kubernetes.io/name: other}
commonLabels: {example.com/cost: "1"}
affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: []}}
extraEnv: [{name: NO_PROXY, value: 10.0.0.0/8}]
serviceAccount: {annotations: {example.com/role: steadypod}}
