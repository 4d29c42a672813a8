apiVersion: rivven.hupe1980.github.io/v1alpha1
kind: RivvenTopic
metadata:
  name: orders
  namespace: default
  annotations:
    truing.dev/owner: "{\"organization\":\"organization\",\"project\":\"stored\",\"stack\":\"dev\",\"name\":\"orders\"}"
    truing.dev/token: e04758c1467b81f6
spec:
  clusterRef:
    name: main
  config:
    cleanupPolicy: compact
    compressionType: lz4
    flushIntervalMs: 0
    idempotentWrites: true
    maxMessageBytes: 1048576
    messageTimestampEnabled: true
    messageTimestampType: CreateTime
    minInsyncReplicas: 1
    retentionBytes: -1
    retentionMs: 604800000
    segmentBytes: 1073741824
  deleteOnRemove: true
  partitions: 12
  replicationFactor: 1
