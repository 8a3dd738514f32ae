{{- /* The operator fills in each caBundle and the eviction path, so applying the chart resets neither. */ -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  # Webhooks run in the order of their names, and this one must see probes before a mesh rewrites them.
  name: 00-steadypod
  labels:
    {{- include "steadypod.labels" . | nindent 4 }}
webhooks:
  - name: pods.steadypod.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: steadypod-webhook, namespace: {{ .Release.Namespace | quote }}, path: /mutate}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    namespaceSelector: {{ include "steadypod.namespaceSelector" . }}
    failurePolicy: Ignore
    timeoutSeconds: 2
    reinvocationPolicy: IfNeeded
    sideEffects: None
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  # A load balancer's gate is injected after the first webhook. Only one that comes last can lengthen the
  # sleep for it, and still be called again if a policy then caps the grace period.
  name: zzzz-steadypod
  labels:
    {{- include "steadypod.labels" . | nindent 4 }}
webhooks:
  - name: gated-pods.steadypod.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: steadypod-webhook, namespace: {{ .Release.Namespace | quote }}, path: /mutate-last}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    namespaceSelector: {{ include "steadypod.namespaceSelector" . }}
    matchConditions:
      - {name: has-a-gate, expression: has(object.spec.readinessGates)}
    failurePolicy: Ignore
    timeoutSeconds: 2
    reinvocationPolicy: IfNeeded
    sideEffects: None
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: steadypod
  labels:
    {{- include "steadypod.labels" . | nindent 4 }}
webhooks:
  - name: evictions.steadypod.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: steadypod-webhook, namespace: {{ .Release.Namespace | quote }}}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/eviction], operations: [CREATE], scope: Namespaced}
    namespaceSelector: {{ include "steadypod.namespaceSelector" . }}
    matchConditions:
      - name: not-the-operator
        expression: request.userInfo.username != "{{ include "steadypod.user" (list . "operator") }}"
    failurePolicy: Ignore
    timeoutSeconds: 10
    sideEffects: NoneOnDryRun
