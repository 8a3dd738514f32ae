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

{{/* What all of steadypod's pods share. No user id is set, so that OpenShift can choose one. */}}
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
  # Only the operator lifts this taint, so it must never keep the operator out.
  - {key: steadypod.dev/silent, operator: Exists, effect: NoSchedule}
  {{- range list "not-ready" "unreachable" }}
  - {key: node.kubernetes.io/{{ . }}, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
  {{- end }}
{{- end }}

{{- define "steadypod.container" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
env:
  - name: STEADYPOD_NAMESPACE
    valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}
