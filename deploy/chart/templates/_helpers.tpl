{{/* Names are fixed: a cluster has one steadypod, and its parts find each other by name. */}}

{{- define "steadypod.labels" -}}
app.kubernetes.io/name: steadypod
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- range $key, $value := omit .Values.commonLabels "app.kubernetes.io/name" "app.kubernetes.io/version" }}
{{ $key | quote }}: {{ $value | quote }}
{{- end }}
{{- end }}

{{/* Takes the root and a pod's own labels, which no value can change. */}}
{{- define "steadypod.podMetadata" -}}
{{- $values := (index . 0).Values -}}
labels: {{ merge dict (index . 1) $values.podLabels $values.commonLabels | toJson }}
{{- with $values.podAnnotations }}
annotations: {{ toJson . }}
{{- end }}
{{- end }}

{{/* On the host's network 10250 is the kubelet's, and 8080 is anybody's. */}}
{{- define "steadypod.ports" -}}
{{- $port := int .Values.webhook.port }}
{{- if .Values.webhook.hostNetwork }}
{{- $port = eq $port 10250 | ternary 10260 $port }}
{{- dict "https" $port "metrics" (add1 $port) | toJson }}
{{- else }}
{{- dict "https" $port "metrics" 8080 | toJson }}
{{- end }}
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
{{- with .Values.affinity }}
affinity: {{ toJson . }}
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
{{- $tag := printf ":%s" (.Values.image.tag | default .Chart.AppVersion | toString) -}}
image: {{ print .Values.image.repository (empty .Values.image.digest | ternary $tag (print "@" .Values.image.digest)) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
env:
  {{- range $name, $field := dict "NAMESPACE" "metadata.namespace" "POD" "metadata.name" "POD_UID" "metadata.uid" "NODE" "spec.nodeName" }}
  - name: STEADYPOD_{{ $name }}
    valueFrom: {fieldRef: {apiVersion: v1, fieldPath: {{ $field }}}}
  {{- end }}
  {{- range .Values.extraEnv }}
  - {{ toJson . }}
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
