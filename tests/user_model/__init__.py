"""A model-based test of what users do. See docs/faults.md."""
