# Generated from deploy/chart by `make generate`.
apiVersion: v1
kind: Namespace
metadata:
  name: steadypod-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Source: steadypod/templates/priority.yaml
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: steadypod
  labels:
    app.kubernetes.io/name: steadypod
    app.kubernetes.io/version: "0.1.0"
description: steadypod's own pods are scheduled first and evicted last.
value: 1000000000
preemptionPolicy: Never
---
# Source: steadypod/templates/deployments.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: steadypod-operator
  namespace: steadypod-system
  labels:
    app.kubernetes.io/name: steadypod
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    # The operator sets this label when the other replica has nowhere to go, as when every node is drained.
    matchExpressions:
      - {key: steadypod.dev/unbudgeted, operator: DoesNotExist}
    matchLabels:
      app.kubernetes.io/name: steadypod
      app.kubernetes.io/component: operator
---
# Source: steadypod/templates/deployments.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: steadypod-webhook
  namespace: steadypod-system
  labels:
    app.kubernetes.io/name: steadypod
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    # The operator sets this label when the other replica has nowhere to go, as when every node is drained.
    matchExpressions:
      - {key: steadypod.dev/unbudgeted, operator: DoesNotExist}
    matchLabels:
      app.kubernetes.io/name: steadypod
      app.kubernetes.io/component: webhook
---
# Source: steadypod/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: steadypod-operator
  namespace: steadypod-system
  labels:
    app.kubernetes.io/name: steadypod
    app.kubernetes.io/version: "0.1.0"
---
# Source: steadypod/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: steadypod-webhook
  namespace: steadypod-system
  labels:
    app.kubernetes.io/name: steadypod
    app.kubernetes.io/version: "0.1.0"
---
# Source: steadypod/templates/config.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: steadypod
  namespace: steadypod-system
  labels:
    app.kubernetes.io/name: steadypod
    app.kubernetes.io/version: "0.1.0"
data:
  namespace-selector: "{\"matchExpressions\":[{\"key\":\"kubernetes.io/metadata.name\",\"operator\":\"NotIn\",\"values\":[\"kube-node-lease\",\"kube-public\",\"kube-system\",\"steadypod-system\"]}]}"
---
# Source: steadypod/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: steadypod-operator
  labels:
    app.kubernetes.io/name: steadypod
    app.kubernetes.io/version: "0.1.0"
rules:
  - {apiGroups: [""], resources: [namespaces, nodes], verbs: [get, list, watch]}
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [get, list, watch]}
  - {apiGroups: [apps.openshift.io], resources: [deploymentconfigs], verbs: [get, list, watch]}
  - {apiGroups: [argoproj.io], resources: [rollouts], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods, replicationcontrollers], verbs: [get, list, watch]}
  - {apiGroups: [apps], resources: [replicasets], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get]}
  - {apiGroups: [""], resources: [services], verbs: [list]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - {apiGroups: [""], resources: [pods, pods/status], verbs: [patch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
  - {apiGroups: [apps], resources: [replicasets/status], verbs: [patch]}
  - {apiGroups: [apps], resources: [replicasets/finalizers], verbs: [update]}
  - {apiGroups: [""], resources: [replicationcontrollers/finalizers], verbs: [update]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list, watch]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [00-steadypod, zzzz-steadypod]
    verbs: [get, patch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [steadypod]
    verbs: [get, patch]
---
# Source: steadypod/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: steadypod-webhook
  labels:
    app.kubernetes.io/name: steadypod
    app.kubernetes.io/version: "0.1.0"
rules:
  - {apiGroups: [""], resources: [namespaces, nodes], verbs: [get]}
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [get]}
  - {apiGroups: [apps.openshift.io], resources: [deploymentconfigs], verbs: [get]}
  - {apiGroups: [argoproj.io], resources: [rollouts], verbs: [get]}
  - {apiGroups: [""], resources: [pods, replicationcontrollers], verbs: [get, list]}
  - {apiGroups: [apps], resources: [replicasets], verbs: [get, list]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get]}
  - {apiGroups: [""], resources: [services], verbs: [list]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - {apiGroups: [""], resources: [pods, pods/status], verbs: [patch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets/status], verbs: [patch]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [00-steadypod, zzzz-steadypod]
    verbs: [get]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [steadypod]
    verbs: [get]
---
# Source: steadypod/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: steadypod-operator
  labels:
    app.kubernetes.io/name: steadypod
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: steadypod-operator}
subjects:
  - {kind: ServiceAccount, name: steadypod-operator, namespace: "steadypod-system"}
---
# Source: steadypod/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: steadypod-webhook
  labels:
    app.kubernetes.io/name: steadypod
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: steadypod-webhook}
subjects:
  - {kind: ServiceAccount, name: steadypod-webhook, namespace: "steadypod-system"}
---
# Source: steadypod/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: steadypod-operator
  namespace: steadypod-system
  labels:
    app.kubernetes.io/name: steadypod
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [steadypod]
    verbs: [get, patch]
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, patch]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [steadypod-webhook-tls], verbs: [get]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [steadypod-webhook-tls], verbs: [patch]}
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
---
# Source: steadypod/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: steadypod-webhook
  namespace: steadypod-system
  labels:
    app.kubernetes.io/name: steadypod
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [steadypod]
    verbs: [get]
---
# Source: steadypod/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: steadypod-operator
  namespace: steadypod-system
  labels:
    app.kubernetes.io/name: steadypod
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: steadypod-operator}
subjects:
  - {kind: ServiceAccount, name: steadypod-operator, namespace: "steadypod-system"}
---
# Source: steadypod/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: steadypod-webhook
  namespace: steadypod-system
  labels:
    app.kubernetes.io/name: steadypod
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: steadypod-webhook}
subjects:
  - {kind: ServiceAccount, name: steadypod-webhook, namespace: "steadypod-system"}
---
# Source: steadypod/templates/deployments.yaml
apiVersion: v1
kind: Service
metadata:
  name: steadypod-operator
  namespace: steadypod-system
  labels:
    app.kubernetes.io/name: steadypod
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    app.kubernetes.io/name: steadypod
    app.kubernetes.io/component: operator
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
---
# Source: steadypod/templates/deployments.yaml
apiVersion: v1
kind: Service
metadata:
  name: steadypod-webhook
  namespace: steadypod-system
  labels:
    app.kubernetes.io/name: steadypod
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    app.kubernetes.io/name: steadypod
    app.kubernetes.io/component: webhook
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
    - {name: https, port: 443, targetPort: https}
---
# Source: steadypod/templates/deployments.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: steadypod-operator
  namespace: steadypod-system
  labels:
    app.kubernetes.io/name: steadypod
    app.kubernetes.io/version: "0.1.0"
  annotations:
    # The webhook drains by itself after SIGTERM, and the startup probe keeps traffic from both until they serve.
    check.steadypod.dev/ignore: no-drain, no-readiness-probe
spec:
  replicas: 2
  # Time for a new webhook to enter its Service before an old one leaves.
  minReadySeconds: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: steadypod
      app.kubernetes.io/component: operator
  template:
    metadata:
      labels: {"app.kubernetes.io/component":"operator","app.kubernetes.io/name":"steadypod"}
    spec:
      serviceAccountName: steadypod-operator
      priorityClassName: "steadypod"
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      nodeSelector: {"kubernetes.io/os":"linux"}
      tolerations:
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
        # Only the operator lifts this taint, so it must never keep the operator out.
        - {key: status-taint.cluster-autoscaler.kubernetes.io/steadypod-silent, operator: Exists, effect: NoSchedule}
        - {key: steadypod.dev/silent, operator: Exists, effect: NoSchedule}
      # The replicas must not share a node, as losing it is what they are there for.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: DoNotSchedule
          maxSkew: 1
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: steadypod
              app.kubernetes.io/component: operator
        - topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: ScheduleAnyway
          maxSkew: 1
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: steadypod
              app.kubernetes.io/component: operator
      containers:
        - name: operator
          image: "steadypod:0.1.0"
          imagePullPolicy: IfNotPresent
          env:
            - name: STEADYPOD_NAMESPACE
              valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}}
            - name: STEADYPOD_NODE
              valueFrom: {fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}}
            - name: STEADYPOD_POD
              valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}
            - name: STEADYPOD_POD_UID
              valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.uid}}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          args:
            - operator
            - --metrics-port=8080
          ports:
            - {name: metrics, containerPort: 8080}
          resources: {"limits":{"memory":"512Mi"},"requests":{"cpu":"100m","memory":"192Mi"}}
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
---
# Source: steadypod/templates/deployments.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: steadypod-webhook
  namespace: steadypod-system
  labels:
    app.kubernetes.io/name: steadypod
    app.kubernetes.io/version: "0.1.0"
  annotations:
    # The webhook drains by itself after SIGTERM, and the startup probe keeps traffic from both until they serve.
    check.steadypod.dev/ignore: no-drain, no-readiness-probe
spec:
  replicas: 2
  # Time for a new webhook to enter its Service before an old one leaves.
  minReadySeconds: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: steadypod
      app.kubernetes.io/component: webhook
  template:
    metadata:
      labels: {"app.kubernetes.io/component":"webhook","app.kubernetes.io/name":"steadypod"}
    spec:
      serviceAccountName: steadypod-webhook
      priorityClassName: "steadypod"
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      nodeSelector: {"kubernetes.io/os":"linux"}
      tolerations:
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
        # Only the operator lifts this taint, so it must never keep the operator out.
        - {key: status-taint.cluster-autoscaler.kubernetes.io/steadypod-silent, operator: Exists, effect: NoSchedule}
        - {key: steadypod.dev/silent, operator: Exists, effect: NoSchedule}
      # The replicas must not share a node, as losing it is what they are there for.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: DoNotSchedule
          maxSkew: 1
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: steadypod
              app.kubernetes.io/component: webhook
        - topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: ScheduleAnyway
          maxSkew: 1
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: steadypod
              app.kubernetes.io/component: webhook
      containers:
        - name: webhook
          image: "steadypod:0.1.0"
          imagePullPolicy: IfNotPresent
          env:
            - name: STEADYPOD_NAMESPACE
              valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}}
            - name: STEADYPOD_NODE
              valueFrom: {fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}}
            - name: STEADYPOD_POD
              valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}
            - name: STEADYPOD_POD_UID
              valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.uid}}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          args:
            - webhook
            - --metrics-port=8080
            - --port=10250
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
            - --drain-seconds=6
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: https, containerPort: 10250}
          resources: {"limits":{"memory":"384Mi"},"requests":{"cpu":"200m","memory":"128Mi"}}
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
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: steadypod-webhook-tls}
---
# Source: steadypod/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  # Webhooks run in the order of their names, and this one must see probes before a mesh rewrites them.
  name: 00-steadypod
  labels:
    app.kubernetes.io/name: steadypod
    app.kubernetes.io/version: "0.1.0"
  annotations: {admissions.enforcer/disabled: "true"}
webhooks:
  - name: pods.steadypod.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: steadypod-webhook, namespace: "steadypod-system"}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    namespaceSelector: {"matchExpressions":[{"key":"kubernetes.io/metadata.name","operator":"NotIn","values":["kube-node-lease","kube-public","kube-system","steadypod-system"]}]}
    failurePolicy: Ignore
    timeoutSeconds: 2
    reinvocationPolicy: IfNeeded
    sideEffects: None
  # Keeps the kubelet from putting a pod back in service while its deletion is delayed.
  - name: stopping-pods.steadypod.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: steadypod-webhook, namespace: "steadypod-system"}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/status], operations: [UPDATE], scope: Namespaced}
    namespaceSelector: {"matchExpressions":[{"key":"kubernetes.io/metadata.name","operator":"NotIn","values":["kube-node-lease","kube-public","kube-system","steadypod-system"]}]}
    failurePolicy: Ignore
    objectSelector:
      matchLabels: {steadypod.dev/handover: stopping}
    matchConditions:
      - {name: not-deleted-yet, expression: "oldObject.metadata.?labels[?'steadypod.dev/handover'].orValue('') == 'stopping' && !has(oldObject.metadata.deletionTimestamp)"}
    timeoutSeconds: 2
    sideEffects: None
  # Sees only the operator's dry run on its own ConfigMap, and fails closed so that the dry run learns why.
  - name: ping.steadypod.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: steadypod-webhook, namespace: "steadypod-system"}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [UPDATE], scope: Namespaced}
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: "steadypod-system"}
    objectSelector:
      matchLabels: {steadypod.dev/ping: asked}
    failurePolicy: Fail
    timeoutSeconds: 5
    sideEffects: None
---
# Source: steadypod/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  # A load balancer's gate is injected after the first webhook. Only one that comes last can lengthen the
  # sleep for it, and still be called again if a policy then caps the grace period.
  name: zzzz-steadypod
  labels:
    app.kubernetes.io/name: steadypod
    app.kubernetes.io/version: "0.1.0"
  annotations: {admissions.enforcer/disabled: "true"}
webhooks:
  - name: gated-pods.steadypod.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: steadypod-webhook, namespace: "steadypod-system"}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    namespaceSelector: {"matchExpressions":[{"key":"kubernetes.io/metadata.name","operator":"NotIn","values":["kube-node-lease","kube-public","kube-system","steadypod-system"]}]}
    failurePolicy: Ignore
    matchConditions:
      - {name: has-a-gate, expression: has(object.spec.readinessGates)}
    timeoutSeconds: 2
    reinvocationPolicy: IfNeeded
    sideEffects: None
---
# Source: steadypod/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: steadypod
  labels:
    app.kubernetes.io/name: steadypod
    app.kubernetes.io/version: "0.1.0"
  annotations: {admissions.enforcer/disabled: "true"}
webhooks:
  - name: evictions.steadypod.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: steadypod-webhook, namespace: "steadypod-system"}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/eviction], operations: [CREATE], scope: Namespaced}
    namespaceSelector: {"matchExpressions":[{"key":"kubernetes.io/metadata.name","operator":"NotIn","values":["kube-node-lease","kube-public","kube-system","steadypod-system"]}]}
    failurePolicy: Ignore
    matchConditions:
      - {name: not-the-operator, expression: "request.userInfo.username != 'system:serviceaccount:steadypod-system:steadypod-operator'"}
    timeoutSeconds: 15
    sideEffects: NoneOnDryRun
  # A pod does not show that its workload has just opted in, so this sees every serving pod that has no sleep.
  - name: deletions.steadypod.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: steadypod-webhook, namespace: "steadypod-system"}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [DELETE], scope: Namespaced}
    namespaceSelector: {"matchExpressions":[{"key":"kubernetes.io/metadata.name","operator":"NotIn","values":["kube-node-lease","kube-public","kube-system","steadypod-system"]}]}
    failurePolicy: Ignore
    matchConditions:
      - name: may-be-delayed
        expression: "request.userInfo.username != 'system:serviceaccount:steadypod-system:steadypod-operator' && !has(oldObject.metadata.deletionTimestamp) && request.?name.orValue('') != '' && !request.?dryRun.orValue(false) && request.?options.?gracePeriodSeconds.orValue(1) != 0 && !request.userInfo.username.matches('^system:(node:|kube-scheduler$|serviceaccount:kube-system:(.*-garbage-collector|namespace-controller|node-controller)$)')"
      - name: serves-without-a-sleep
        expression: >-
          oldObject.metadata.?labels[?'steadypod.dev/handover'].orValue('') == 'stopping' ? request.userInfo.username.matches('^system:(kube-controller-manager|serviceaccount:kube-system:(replicaset|replication|statefulset|daemon-set)-controller)$') :
          has(oldObject.metadata.ownerReferences) && oldObject.spec.restartPolicy == 'Always' &&
          oldObject.status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True') &&
          (oldObject.metadata.?annotations[?'steadypod.dev/guarded'].hasValue() ||
          !oldObject.spec.containers.all(c, c.?lifecycle.?preStop.?sleep.hasValue()))
    timeoutSeconds: 3
    sideEffects: NoneOnDryRun
  # Only a pod that is already marked gets a timeout long enough to wait out its delay.
  - name: awaited-deletions.steadypod.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: steadypod-webhook, namespace: "steadypod-system"}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [DELETE], scope: Namespaced}
    namespaceSelector: {"matchExpressions":[{"key":"kubernetes.io/metadata.name","operator":"NotIn","values":["kube-node-lease","kube-public","kube-system","steadypod-system"]}]}
    failurePolicy: Ignore
    objectSelector:
      matchLabels: {steadypod.dev/handover: stopping}
    matchConditions:
      - name: may-wait
        expression: "request.userInfo.username != 'system:serviceaccount:steadypod-system:steadypod-operator' && !has(oldObject.metadata.deletionTimestamp) && request.?name.orValue('') != '' && !request.?dryRun.orValue(false) && request.?options.?gracePeriodSeconds.orValue(1) != 0 && !request.userInfo.username.matches('^system:(node:|kube-scheduler$|serviceaccount:kube-system:(.*-garbage-collector|namespace-controller|node-controller)$)') && !request.userInfo.username.matches('^system:(kube-controller-manager|serviceaccount:kube-system:(replicaset|replication|statefulset|daemon-set)-controller)$')"
    timeoutSeconds: 30
    sideEffects: NoneOnDryRun
---
# Source: steadypod/templates/write-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: steadypod-writes
  labels:
    app.kubernetes.io/name: steadypod
    app.kubernetes.io/version: "0.1.0"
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
        ["system:serviceaccount:steadypod-system:steadypod-operator", "system:serviceaccount:steadypod-system:steadypod-webhook"]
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
      expression: '["status-taint.cluster-autoscaler.kubernetes.io/steadypod-silent", "steadypod.dev/silent"]'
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
    - message: steadypod may not make this change to metadata
      expression: >-
        request.operation == "CREATE" ||
        dyn(object).?metadata.orValue({}).all(k, k in variables.metadata || dyn(object).?metadata.orValue({})[?k] == dyn(oldObject).?metadata.orValue({})[?k]) &&
        dyn(oldObject).?metadata.orValue({}).all(k, k in variables.metadata || k in dyn(object).?metadata.orValue({}))
    - message: steadypod may not make this change to spec
      expression: >-
        request.operation == "CREATE" ||
        dyn(object).?spec.orValue({}).all(k, k in variables.spec || dyn(object).?spec.orValue({})[?k] == dyn(oldObject).?spec.orValue({})[?k]) &&
        dyn(oldObject).?spec.orValue({}).all(k, k in variables.spec || k in dyn(object).?spec.orValue({}))
    - message: steadypod may not make this change to status
      expression: >-
        request.operation == "CREATE" ||
        dyn(object).?status.orValue({}).all(k, k in variables.status || dyn(object).?status.orValue({})[?k] == dyn(oldObject).?status.orValue({})[?k]) &&
        dyn(oldObject).?status.orValue({}).all(k, k in variables.status || k in dyn(object).?status.orValue({}))
    - message: steadypod may not make this change to metadata.annotations
      expression: >-
        request.operation == "CREATE" ||
        dyn(object).metadata.?annotations.orValue({}).all(k, k in variables.annotations || dyn(object).metadata.?annotations.orValue({})[?k] == dyn(oldObject).metadata.?annotations.orValue({})[?k]) &&
        dyn(oldObject).metadata.?annotations.orValue({}).all(k, k in variables.annotations || k in dyn(object).metadata.?annotations.orValue({}))
    - message: steadypod may not make this change to metadata.labels
      expression: >-
        request.operation == "CREATE" ||
        dyn(object).metadata.?labels.orValue({}).all(k, k in variables.labels || dyn(object).metadata.?labels.orValue({})[?k] == dyn(oldObject).metadata.?labels.orValue({})[?k]) &&
        dyn(oldObject).metadata.?labels.orValue({}).all(k, k in variables.labels || k in dyn(object).metadata.?labels.orValue({}))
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
# Source: steadypod/templates/write-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: steadypod-writes
  labels:
    app.kubernetes.io/name: steadypod
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: steadypod-writes
  validationActions: [Deny]
