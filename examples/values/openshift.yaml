# OpenShift has dozens of namespaces of its own, so name those that steadypod is for.
namespaceSelector:
  matchExpressions:
    - {key: example.com/team, operator: Exists}
