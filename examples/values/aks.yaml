excludedNamespaces: [kube-system, kube-public, kube-node-lease, gatekeeper-system, aks-istio-system, app-routing-system]
