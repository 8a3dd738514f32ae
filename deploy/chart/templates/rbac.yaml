{{- /* docs/security.md gives the reason for each verb. */}}
{{- range $part := list "operator" "webhook" }}
{{- $isOperator := eq $part "operator" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: steadypod-{{ $part }}
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "steadypod.labels" $ | nindent 4 }}
  {{- with $.Values.serviceAccount.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: steadypod-{{ $part }}
  labels:
    {{- include "steadypod.labels" $ | nindent 4 }}
rules:
  {{- $read := ternary "[get, list, watch]" "[get]" $isOperator }}
  - {apiGroups: [""], resources: [namespaces, nodes], verbs: {{ $read }}}
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: {{ $read }}}
  - {apiGroups: [apps.openshift.io], resources: [deploymentconfigs], verbs: {{ $read }}}
  - {apiGroups: [argoproj.io], resources: [rollouts], verbs: {{ $read }}}
  {{- $read = ternary "[get, list, watch]" "[get, list]" $isOperator }}
  - {apiGroups: [""], resources: [pods, replicationcontrollers], verbs: {{ $read }}}
  - {apiGroups: [apps], resources: [replicasets], verbs: {{ $read }}}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get]}
  - {apiGroups: [""], resources: [services], verbs: [list]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - {apiGroups: [""], resources: [pods, pods/status], verbs: [patch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets/status], verbs: [patch]}
  {{- if $isOperator }}
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
  - {apiGroups: [apps], resources: [replicasets/status], verbs: [patch]}
  - {apiGroups: [apps], resources: [replicasets/finalizers], verbs: [update]}
  - {apiGroups: [""], resources: [replicationcontrollers/finalizers], verbs: [update]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list, watch]}
  {{- end }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [00-steadypod, zzzz-steadypod]
    verbs: {{ ternary "[get, patch]" "[get]" $isOperator }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [steadypod]
    verbs: {{ ternary "[get, patch]" "[get]" $isOperator }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: steadypod-{{ $part }}
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "steadypod.labels" $ | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [steadypod]
    verbs: {{ ternary "[get, patch]" "[get]" $isOperator }}
  {{- if $isOperator }}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, patch]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [steadypod-webhook-tls], verbs: [get]}
  {{- if not $.Values.certManager.enabled }}
  - {apiGroups: [""], resources: [secrets], resourceNames: [steadypod-webhook-tls], verbs: [patch]}
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  {{- end }}
  {{- end }}
{{- range $kind := list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: steadypod-{{ $part }}
  {{- if eq $kind "Role" }}
  namespace: {{ $.Release.Namespace }}
  {{- end }}
  labels:
    {{- include "steadypod.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: steadypod-{{ $part }}}
subjects:
  - {kind: ServiceAccount, name: steadypod-{{ $part }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
{{- end }}
