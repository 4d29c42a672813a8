apiVersion: rivven.hupe1980.github.io/v1alpha1
kind: RivvenTopic
metadata: {name: orders, namespace: shop}
spec:
  clusterRef: {name: main}
  partitions: 12
  replicationFactor: 1
  config: {retentionMs: 86400000, cleanupPolicy: compact}
---
apiVersion: configbutler.ai/v1alpha3
kind: GitBranch
metadata: {name: main, namespace: shop}
spec:
  gitProviderRef: {name: mirror}
  branch: main
---
apiVersion: configbutler.ai/v1alpha3
kind: GitProvider
metadata:
  name: mirror
  namespace: shop
  annotations: {backup: "https://bot:a-password@backup.example.com"}
spec:
  url: https://git.example.com/mirror.git
