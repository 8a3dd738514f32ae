# For EKS with an overlay network, such as Calico's or Cilium's. With the VPC CNI, the defaults work.
webhook:
  hostNetwork: true
