apiVersion: rivven.hupe1980.github.io/v1alpha1
kind: RivvenTopic
metadata:
  name: a
  namespace: default
  annotations:
    truing.dev/owner: "{\"organization\":\"organization\",\"project\":\"stored\",\"stack\":\"dev\",\"name\":\"tenants\"}"
    truing.dev/token: 73ffd4c36eab3cd6
spec:
  clusterRef:
    name: main
  deleteOnRemove: true
  partitions: 2
  replicationFactor: 1
