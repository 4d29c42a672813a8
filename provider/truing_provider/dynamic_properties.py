"""The properties by which a program and the dynamic provider tell each other what Pulumi does not pass on."""

import base64

PICKLE = "__provider"
CLUSTER = "__cluster"  # kubeconfig, context and namespace, where the program chose them; on the native front too
FAILED_AT = "__failedAt"  # the time of the `failure` output, so that only that run's program raises it, and its text

# `truing_provider.dynamic.provider()`, in pickle's own notation: the same bytes on every Python and in every release.
PICKLED_PROVIDER = base64.b64encode(b"ctruing_provider.dynamic\nprovider\n(tR.").decode()
