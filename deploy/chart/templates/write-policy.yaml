{{- /* RBAC grants whole objects. This narrows each grant to the fields that steadypod writes. */}}
{{- define "steadypod.onlyChanges" -}}
{{- $new := printf "dyn(object).%s.orValue({})" (index . 0) }}
{{- $old := printf "dyn(oldObject).%s.orValue({})" (index . 0) }}
{{- $allowed := index . 1 -}}
{{ $new }}.all(k, k in {{ $allowed }} || {{ $new }}[?k] == {{ $old }}[?k]) &&
{{ $old }}.all(k, k in {{ $allowed }} || k in {{ $new }})
{{- end }}

{{- if .Values.writePolicy.enabled }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: steadypod-writes
  labels:
    {{- include "steadypod.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  # The defaults are spelled out, or server-side apply would see a change every time.
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods, pods/status, nodes], operations: [UPDATE], scope: "*"}
      - {apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE], scope: "*"}
      - {apiGroups: [apps], apiVersions: [v1], resources: [replicasets/status], operations: [UPDATE], scope: "*"}
      - {apiGroups: [policy], apiVersions: [v1], resources: [poddisruptionbudgets/status], operations: [UPDATE], scope: "*"}
      - apiGroups: [admissionregistration.k8s.io]
        apiVersions: [v1]
        resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
        operations: [UPDATE]
        scope: "*"
  matchConditions:
    - name: written-by-steadypod
      expression: >-
        request.userInfo.username in
        ["{{ include "steadypod.user" (list . "operator") }}", "{{ include "steadypod.user" (list . "webhook") }}"]
  variables:
    - name: operator
      expression: request.userInfo.username.endsWith("-operator")
    - name: pod
      expression: request.kind.kind == "Pod"
    - name: node
      expression: request.kind.kind == "Node"
    - name: budget
      expression: request.kind.kind == "PodDisruptionBudget"
    - name: taints
      expression: {{ include "steadypod.taints" . | squote }}
    - name: labels
      expression: >-
        !variables.pod ? [] : ["steadypod.dev/handover"] +
        (variables.operator ? ["pod-template-hash", "steadypod.dev/unbudgeted"] : [])
    - name: annotations
      expression: >-
        ["steadypod.dev/handover", "steadypod.dev/stopping", "steadypod.dev/woken"] +
        ["security.openshift.io/validated-scc-subject-type"] +
        (variables.operator ? ["steadypod.dev/applied", "steadypod.dev/guarded"] : []) +
        (request.kind.kind != "ReplicaSet" ? [] :
        dyn(object).metadata.?annotations.orValue({}).filter(k, k.startsWith("steadypod.dev/")) +
        dyn(oldObject).metadata.?annotations.orValue({}).filter(k, k.startsWith("steadypod.dev/")))
    - name: metadata
      expression: >-
        ["labels", "annotations", "generation", "managedFields"] +
        (variables.pod && variables.operator ? ["ownerReferences"] : [])
    - name: spec
      expression: '!variables.operator ? [] : variables.node ? ["taints"] : ["tolerations"]'
    - name: status
      expression: 'variables.pod ? ["conditions"] : variables.budget ? ["disruptionsAllowed", "disruptedPods"] : []'
  validations:
    {{- range $path, $allowed := dict "?metadata" "metadata" "metadata.?labels" "labels" "metadata.?annotations" "annotations" "?spec" "spec" "?status" "status" }}
    - message: steadypod may not make this change to {{ replace "?" "" $path }}
      expression: >-
        request.operation == "CREATE" ||
        {{- include "steadypod.onlyChanges" (list $path (print "variables." $allowed)) | nindent 8 }}
    {{- end }}
    - message: steadypod may change only its own taint
      expression: >-
        !variables.node ||
        dyn(object).spec.?taints.orValue([]).filter(t, !(t.key in variables.taints) || t.effect != "NoSchedule") ==
        dyn(oldObject).spec.?taints.orValue([]).filter(t, !(t.key in variables.taints))
    - message: steadypod may not add a toleration
      expression: >-
        !variables.pod ||
        size(dyn(object).spec.?tolerations.orValue([])) == size(dyn(oldObject).spec.?tolerations.orValue([]))
    - message: steadypod may change a pod's conditions only to mark it not ready, or to undo that
      expression: >-
        !variables.pod ||
        dyn(object).status.?conditions.orValue([]).map(c, c.type) ==
        dyn(oldObject).status.?conditions.orValue([]).map(c, c.type) &&
        dyn(object).status.?conditions.orValue([]).all(c,
        c in dyn(oldObject).status.conditions || c.type in ["Ready", "ContainersReady"] &&
        dyn(oldObject).status.conditions.exists(old, old.type == c.type && (c.status == "False" && old.status == "True" ||
        variables.operator && c.status == "True" && old.?reason.orValue("") == "NodeSilent")))
    - message: steadypod may only take room from a budget
      expression: >-
        !variables.budget || dyn(object).status.disruptionsAllowed < dyn(oldObject).status.disruptionsAllowed
    - message: steadypod may change only a webhook's caBundle and secret path
      expression: >-
        !request.kind.kind.endsWith("WebhookConfiguration") ||
        size(dyn(object).?webhooks.orValue([])) == size(dyn(oldObject).?webhooks.orValue([])) &&
        dyn(object).?webhooks.orValue([]).all(new, dyn(oldObject).webhooks.exists(old,
        size(new) == size(old) && new.all(k, k == "clientConfig" || new[?k] == old[?k]) &&
        new.clientConfig.?url == old.clientConfig.?url &&
        ["name", "namespace", "port"].all(k, new.clientConfig.?service[?k] == old.clientConfig.?service[?k]) &&
        (new.clientConfig.?service.?path == old.clientConfig.?service.?path ||
        new.clientConfig.?service.?path.orValue("").matches("^/(mutate|mutate-last|status|evict|delete|ping)/[0-9a-f]+$"))))
    # Kubernetes would fill a Secret of another type with the token of any account in the namespace.
    - message: steadypod may create only the Secret of its certificate
      expression: >-
        request.operation != "CREATE" ||
        object.metadata.name == "steadypod-webhook-tls" && dyn(object).type == "kubernetes.io/tls"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: steadypod-writes
  labels:
    {{- include "steadypod.labels" . | nindent 4 }}
spec:
  policyName: steadypod-writes
  validationActions: [Deny]
{{- end }}
