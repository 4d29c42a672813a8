"""What the Git mirror decides without Git or a cluster. The operator acts on it, and a preview judges by it."""
