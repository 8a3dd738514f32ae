{{- range $command, $hook := dict "settle" "pre-delete" "verify" "test" }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: steadypod-{{ $command }}
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "steadypod.labels" $ | nindent 4 }}
  annotations:
    helm.sh/hook: {{ $hook }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: {{ eq $command "settle" | ternary 2 0 }}
  template:
    metadata:
      {{- include "steadypod.podMetadata" (list $ (dict "app.kubernetes.io/name" (print "steadypod-" $command))) | nindent 6 }}
    spec:
      restartPolicy: Never
      serviceAccountName: steadypod-operator
      {{- include "steadypod.pod" $ | nindent 6 }}
      containers:
        - name: {{ $command }}
          {{- include "steadypod.container" $ | nindent 10 }}
          args: [{{ $command }}]
          resources: {{ toJson $.Values.operator.resources }}
{{- end }}
