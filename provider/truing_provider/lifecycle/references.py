"""How a program says that a reference is to one of its own resources."""

# Only the provider knows the referrer's default namespace, so it decides whether the referent's must be written.
REFERENT_NAMESPACE = "__namespace"
