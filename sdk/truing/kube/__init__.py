"""An async Kubernetes client."""
