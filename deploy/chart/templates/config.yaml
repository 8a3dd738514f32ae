apiVersion: v1
kind: ConfigMap
metadata:
  name: steadypod
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "steadypod.labels" . | nindent 4 }}
data:
  namespace-selector: {{ include "steadypod.namespaceSelector" . | quote }}
  {{- if .Values.agent.enabled }}
  agent: "true"
  {{- end }}
  {{- /* Left out unless set, so that applying the chart does not end a pause made with kubectl. */}}
  {{- if .Values.paused }}
  paused: "true"
  {{- end }}
  {{- range $name, $value := .Values.defaults }}
  {{- if not (kindIs "invalid" $value) }}
  {{ $name }}: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
  {{- end }}
  {{- end }}
