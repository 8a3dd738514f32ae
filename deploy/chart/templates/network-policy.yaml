{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: steadypod
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "steadypod.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: steadypod}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: https}]
      from: {{ toJson .Values.networkPolicy.apiServer }}
    - ports: [{port: metrics}]
      from: {{ toJson .Values.networkPolicy.scrapers }}
  egress:
    # The API server, on its usual ports, and the kubelets.
    - ports: [{port: 443}, {port: 6443}, {port: 8443}, {port: 10250}]
{{- end }}
