name: broker-topics
runtime: python
description: Topics straight on the brokers, with no Kubernetes.
