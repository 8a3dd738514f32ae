# One replica, which every node drain would take down. steadypod holds the eviction, starts a second
# pod, and lets the first go once that is ready. The app must bear running twice for that long.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: wiki
  annotations:
    steadypod.dev/enabled: "true"
    steadypod.dev/drain-seconds: 15s
    # Adds the readiness probe that this template lacks, without which a new pod counts as ready at once.
    steadypod.dev/readiness-path: /
    steadypod.dev/readiness-port: http
spec:
  replicas: 1
  selector:
    matchLabels: {app: wiki}
  template:
    metadata:
      labels: {app: wiki}
    spec:
      containers:
        - name: wiki
          image: httpd:2.4
          ports:
            - {name: http, containerPort: 80}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: wiki
spec:
  # Not `minAvailable: 1`: Karpenter and Cluster Autoscaler never choose a node whose budget has no room.
  maxUnavailable: 1
  selector:
    matchLabels: {app: wiki}
---
apiVersion: v1
kind: Service
metadata:
  name: wiki
spec:
  selector: {app: wiki}
  ports:
    - {port: 80, targetPort: http}
