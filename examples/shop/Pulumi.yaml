name: shop
runtime: python
description: Topics in Kubernetes, mirrored into Git.
