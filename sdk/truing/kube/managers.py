"""How the provider, the operator and other clients tell each other's writes apart. These are stored formats."""

PROVIDER_MANAGER = "truing"  # the Pulumi provider's, under which the controllers of release 0.1.0 wrote too
DEFAULT_MANAGER = "truing-client"  # not the provider's, whose fields an apply under its name would remove
OWNER = "truing.dev/owner"  # the annotation of an object that Pulumi declared
