excludedNamespaces: [kube-system, kube-public, kube-node-lease, gke-managed-system, gke-managed-cim, gmp-system]
