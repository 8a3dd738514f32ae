{{- range $part := list "operator" "webhook" }}
{{- $values := get $.Values $part }}
{{- $onHost := and (eq $part "webhook") $.Values.webhook.hostNetwork }}
{{- $ports := eq $part "webhook" | ternary (include "steadypod.ports" $ | fromJson) (dict "metrics" 8080) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: steadypod-{{ $part }}
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "steadypod.labels" $ | nindent 4 }}
  annotations:
    # The webhook drains by itself after SIGTERM, and the startup probe keeps traffic from both until they serve.
    check.steadypod.dev/ignore: no-drain, no-readiness-probe
spec:
  replicas: {{ $values.replicas }}
  # Time for a new webhook to enter its Service before an old one leaves.
  minReadySeconds: 2
  strategy:
    {{- if $onHost }}
    # There may be no spare node on which its ports are free.
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}
    {{- else }}
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- end }}
  selector:
    matchLabels:
      {{- include "steadypod.selector" $part | nindent 6 }}
  template:
    metadata:
      {{- include "steadypod.podMetadata" (list $ (include "steadypod.selector" $part | fromYaml)) | nindent 6 }}
    spec:
      {{- if $onHost }}
      hostNetwork: true
      {{- end }}
      serviceAccountName: steadypod-{{ $part }}
      {{- include "steadypod.pod" $ | nindent 6 }}
        # Only the operator lifts this taint, so it must never keep the operator out.
        {{- range include "steadypod.taints" $ | fromJsonArray }}
        - {key: {{ . }}, operator: Exists, effect: NoSchedule}
        {{- end }}
      # The replicas must not share a node, as losing it is what they are there for.
      topologySpreadConstraints:
        {{- range $key, $otherwise := dict "kubernetes.io/hostname" "DoNotSchedule" "topology.kubernetes.io/zone" "ScheduleAnyway" }}
        - topologyKey: {{ $key }}
          whenUnsatisfiable: {{ $otherwise }}
          maxSkew: 1
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "steadypod.selector" $part | nindent 14 }}
        {{- end }}
      containers:
        - name: {{ $part }}
          {{- include "steadypod.container" $ | nindent 10 }}
          args:
            - {{ $part }}
            - --metrics-port={{ $ports.metrics }}
            {{- if eq $part "webhook" }}
            - --port={{ $ports.https }}
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
            - --drain-seconds=6
            {{- else if $.Values.certManager.enabled }}
            - --no-issue-certificate
            {{- end }}
          ports:
            - {name: metrics, containerPort: {{ $ports.metrics }}}
            {{- if eq $part "webhook" }}
            - {name: https, containerPort: {{ $ports.https }}}
            {{- end }}
          resources: {{ toJson $values.resources }}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 10
            # Enough to sit out a restart of the API server, which no restart of ours would mend.
            failureThreshold: 6
          {{- if eq $part "webhook" }}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: steadypod-webhook-tls}
          {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: steadypod-{{ $part }}
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "steadypod.labels" $ | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    # The operator sets this label when the other replica has nowhere to go, as when every node is drained.
    matchExpressions:
      - {key: steadypod.dev/unbudgeted, operator: DoesNotExist}
    matchLabels:
      {{- include "steadypod.selector" $part | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata:
  name: steadypod-{{ $part }}
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "steadypod.labels" $ | nindent 4 }}
spec:
  selector:
    {{- include "steadypod.selector" $part | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
    {{- if eq $part "webhook" }}
    - {name: https, port: 443, targetPort: https}
    {{- end }}
{{- end }}
