"""The driver of any Kubernetes kind."""
