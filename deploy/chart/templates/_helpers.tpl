{{/* Names are fixed: a cluster has one steadypod, and its parts find each other by name. */}}

{{- define "steadypod.labels" -}}
app.kubernetes.io/name: steadypod
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "steadypod.selector" -}}
app.kubernetes.io/name: steadypod
app.kubernetes.io/component: {{ . }}
{{- end }}

{{- define "steadypod.namespaceSelector" -}}
{{- $excluded := append .Values.excludedNamespaces .Release.Namespace | uniq | sortAlpha }}
{{- $outside := dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" $excluded }}
{{- $selector := deepCopy .Values.namespaceSelector }}
{{- set $selector "matchExpressions" (append ($selector.matchExpressions | default list) $outside) | toJson }}
{{- end }}

{{- define "steadypod.user" -}}
system:serviceaccount:{{ (index . 0).Release.Namespace }}:steadypod-{{ index . 1 }}
{{- end }}

{{/* The second is the key that release 0.1.0 set. */}}
{{- define "steadypod.taints" -}}
["status-taint.cluster-autoscaler.kubernetes.io/steadypod-silent", "steadypod.dev/silent"]
{{- end }}

{{/* What all pods but the agent's share. No user id is set, so that OpenShift can choose one. */}}
{{- define "steadypod.pod" -}}
priorityClassName: {{ .Values.priorityClassName | default "steadypod" | quote }}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
{{- with .Values.image.pullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- with .Values.nodeSelector }}
nodeSelector: {{ toJson . }}
{{- end }}
tolerations:
  {{- range .Values.tolerations }}
  - {{ toJson . }}
  {{- end }}
  {{- range list "not-ready" "unreachable" }}
  - {key: node.kubernetes.io/{{ . }}, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
  {{- end }}
{{- end }}

{{- define "steadypod.image" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
env:
  {{- range $name, $field := dict "NAMESPACE" "metadata.namespace" "POD" "metadata.name" "POD_UID" "metadata.uid" "NODE" "spec.nodeName" }}
  - name: STEADYPOD_{{ $name }}
    valueFrom: {fieldRef: {apiVersion: v1, fieldPath: {{ $field }}}}
  {{- end }}
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}

{{- define "steadypod.container" -}}
{{ include "steadypod.image" . }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}
