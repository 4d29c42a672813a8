"""The models of what a resource has beside its spec: its settings and its outputs."""
