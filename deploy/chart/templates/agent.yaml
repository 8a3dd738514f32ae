{{- define "steadypod.agentMetadata" -}}
name: steadypod-agent
namespace: {{ .Release.Namespace }}
labels:
  {{- include "steadypod.labels" . | nindent 2 }}
{{- end }}

{{- if .Values.agent.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "steadypod.agentMetadata" . | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "steadypod.agentMetadata" . | nindent 2 }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [steadypod-agent], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "steadypod.agentMetadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: steadypod-agent}
subjects:
  - {kind: ServiceAccount, name: steadypod-agent, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "steadypod.agentMetadata" . | nindent 2 }}
spec:
  updateStrategy:
    rollingUpdate: {maxUnavailable: 25%}
  # A name of its own, so that the operator does not list one pod a node among its replicas.
  selector:
    matchLabels: {app.kubernetes.io/name: steadypod-agent}
  template:
    metadata:
      {{- include "steadypod.podMetadata" (list . (dict "app.kubernetes.io/name" "steadypod-agent")) | nindent 6 }}
    spec:
      serviceAccountName: steadypod-agent
      priorityClassName: {{ .Values.priorityClassName | default "steadypod" | quote }}
      enableServiceLinks: false
      hostNetwork: true
      # Clients run on every node.
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      containers:
        - name: agent
          {{- include "steadypod.image" . | nindent 10 }}
          # Not the `steadypod` command, whose parser would add 10 MiB on every node.
          command: [python, -m, steadypod_agent, {{ .Release.Namespace | quote }}]
          resources: {{ toJson .Values.agent.resources }}
          securityContext:
            # Kubernetes gives an added capability only to root.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [NET_ADMIN]}
            seccompProfile: {type: RuntimeDefault}
{{- end }}
