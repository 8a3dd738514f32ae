{{- /* The operator fills in each caBundle and secret path, so applying the chart resets neither. */}}
{{- define "steadypod.webhook" -}}
admissionReviewVersions: [v1]
clientConfig:
  service: {name: steadypod-webhook, namespace: {{ (index . 0).Release.Namespace | quote }}}
rules:
  - {apiGroups: [""], apiVersions: [v1], resources: [{{ index . 1 }}], operations: [{{ index . 2 }}], scope: Namespaced}
namespaceSelector: {{ include "steadypod.namespaceSelector" (index . 0) }}
failurePolicy: Ignore
{{- end }}

{{- /* Without the annotation AKS rewrites the namespace selectors, and the next upgrade conflicts with it. */}}
{{- define "steadypod.registrationMetadata" -}}
labels:
  {{- include "steadypod.labels" . | nindent 2 }}
annotations: {admissions.enforcer/disabled: "true"}
{{- end }}

{{- $notTheOperator := printf "request.userInfo.username != '%s'" (include "steadypod.user" (list . "operator")) }}
{{- $stopping := "oldObject.metadata.?labels[?'steadypod.dev/handover'].orValue('') == 'stopping'" }}
{{- $byAController := "request.userInfo.username.matches('^system:(kube-controller-manager|serviceaccount:kube-system:(replicaset|replication|statefulset|daemon-set)-controller)$')" }}
{{- $mayBeDelayed := join " && " (list
  $notTheOperator
  "!has(oldObject.metadata.deletionTimestamp)"
  "request.?name.orValue('') != ''"
  "!request.?dryRun.orValue(false)"
  "request.?options.?gracePeriodSeconds.orValue(1) != 0"
  "!request.userInfo.username.matches('^system:(node:|kube-scheduler$|serviceaccount:kube-system:(.*-garbage-collector|namespace-controller|node-controller)$)')"
) -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  # Webhooks run in the order of their names, and this one must see probes before a mesh rewrites them.
  name: 00-steadypod
  {{- include "steadypod.registrationMetadata" . | nindent 2 }}
webhooks:
  - name: pods.steadypod.dev
    {{- include "steadypod.webhook" (list . "pods" "CREATE") | nindent 4 }}
    timeoutSeconds: 2
    reinvocationPolicy: IfNeeded
    sideEffects: None
  # Keeps the kubelet from putting a pod back in service while its deletion is delayed.
  - name: stopping-pods.steadypod.dev
    {{- include "steadypod.webhook" (list . "pods/status" "UPDATE") | nindent 4 }}
    objectSelector:
      matchLabels: {steadypod.dev/handover: stopping}
    matchConditions:
      - {name: not-deleted-yet, expression: "{{ $stopping }} && !has(oldObject.metadata.deletionTimestamp)"}
    timeoutSeconds: 2
    sideEffects: None
  # Sees only the operator's dry run on its own ConfigMap, and fails closed so that the dry run learns why.
  - name: ping.steadypod.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: steadypod-webhook, namespace: {{ .Release.Namespace | quote }}}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [UPDATE], scope: Namespaced}
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}}
    objectSelector:
      matchLabels: {steadypod.dev/ping: asked}
    failurePolicy: Fail
    timeoutSeconds: 5
    sideEffects: None
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  # A load balancer's gate is injected after the first webhook. Only one that comes last can lengthen the
  # sleep for it, and still be called again if a policy then caps the grace period.
  name: zzzz-steadypod
  {{- include "steadypod.registrationMetadata" . | nindent 2 }}
webhooks:
  - name: gated-pods.steadypod.dev
    {{- include "steadypod.webhook" (list . "pods" "CREATE") | nindent 4 }}
    matchConditions:
      - {name: has-a-gate, expression: has(object.spec.readinessGates)}
    timeoutSeconds: 2
    reinvocationPolicy: IfNeeded
    sideEffects: None
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: steadypod
  {{- include "steadypod.registrationMetadata" . | nindent 2 }}
webhooks:
  - name: evictions.steadypod.dev
    {{- include "steadypod.webhook" (list . "pods/eviction" "CREATE") | nindent 4 }}
    matchConditions:
      - {name: not-the-operator, expression: "{{ $notTheOperator }}"}
    timeoutSeconds: 15
    sideEffects: NoneOnDryRun
  # A pod does not show that its workload has just opted in, so this sees every serving pod that has no sleep.
  - name: deletions.steadypod.dev
    {{- include "steadypod.webhook" (list . "pods" "DELETE") | nindent 4 }}
    matchConditions:
      - name: may-be-delayed
        expression: "{{ $mayBeDelayed }}"
      - name: serves-without-a-sleep
        expression: >-
          {{ $stopping }} ? {{ $byAController }} :
          has(oldObject.metadata.ownerReferences) && oldObject.spec.restartPolicy == 'Always' &&
          oldObject.status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True') &&
          (oldObject.metadata.?annotations[?'steadypod.dev/guarded'].hasValue() ||
          !oldObject.spec.containers.all(c, c.?lifecycle.?preStop.?sleep.hasValue()))
    timeoutSeconds: 3
    sideEffects: NoneOnDryRun
  # Only a pod that is already marked gets a timeout long enough to wait out its delay.
  - name: awaited-deletions.steadypod.dev
    {{- include "steadypod.webhook" (list . "pods" "DELETE") | nindent 4 }}
    objectSelector:
      matchLabels: {steadypod.dev/handover: stopping}
    matchConditions:
      - name: may-wait
        expression: "{{ $mayBeDelayed }} && !{{ $byAController }}"
    timeoutSeconds: 30
    sideEffects: NoneOnDryRun
