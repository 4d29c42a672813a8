"""The Kubernetes client, models, broker clients and reconcile SDK. Nothing here imports Pulumi."""
