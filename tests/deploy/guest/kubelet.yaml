apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: cgroupfs
clusterDNS: [10.0.2.15]
clusterDomain: cluster.local
authentication:
  webhook: {enabled: false}
  x509: {clientCAFile: /kit/kubelet-client.crt}
authorization: {mode: AlwaysAllow}
# No image could be pulled again.
imageGCHighThresholdPercent: 100
runtimeRequestTimeout: 10m
