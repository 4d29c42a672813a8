"""The lifecycle of Kubernetes objects."""
