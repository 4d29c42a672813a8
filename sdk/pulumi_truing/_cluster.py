"""Finds the Kubernetes cluster of a resource as pulumi-kubernetes would, without importing that slow package."""

import asyncio
import os
from collections.abc import Mapping
from typing import Any

import pulumi
from pulumi.output import Unknown

from pulumi_truing._values import ProgramError

_KEYS = ("kubeconfig", "context", "namespace")
# With these, pulumi-kubernetes' resources would go to another place than ours.
_UNSUPPORTED = {"cluster": "cluster", "render_yaml_to_directory": "renderYamlToDirectory"}


def kubernetes_provider(subject: str, opts: pulumi.ResourceOptions) -> pulumi.ProviderResource | None:
    """Pulumi itself ignores another package's provider, and the object would land in the wrong cluster."""
    if opts.provider is not None:
        if opts.provider.package != "kubernetes":
            raise ProgramError(f"{subject}: opts.provider must be a pulumi_kubernetes.Provider")
        return opts.provider
    listed = opts.providers.values() if isinstance(opts.providers, Mapping) else opts.providers or ()
    found = next((provider for provider in listed if provider.package == "kubernetes"), None)
    return found or (opts.parent.get_provider("kubernetes:core/v1:Namespace") if opts.parent else None)


def cluster_choice(subject: str, provider: pulumi.ProviderResource | None) -> pulumi.Input[dict[str, Any]] | None:
    """The kubeconfig, context and namespace that the program chose; None if it leaves all to the environment."""
    if provider is not None:
        return asyncio.ensure_future(_from_provider(subject, provider))
    settings = {
        key: pulumi.runtime.get_config(f"kubernetes:{_UNSUPPORTED.get(key, key)}") for key in (*_KEYS, *_UNSUPPORTED)
    }
    return _choice(subject, settings) or None


async def _from_provider(subject: str, provider: pulumi.ProviderResource) -> dict[str, Any]:
    settings = {}
    for key in (*_KEYS, *_UNSUPPORTED):
        # At preview an output is unknown both when it is unset and when it is yet to come. Only this tells which.
        if isinstance(output := vars(provider).get(key), pulumi.Output):
            value = await output.future(with_unknowns=True)
            settings[key] = output if isinstance(value, Unknown) else value
    # The provider copies $KUBECONFIG into its inputs, but what is ambient must be looked up on each run.
    if isinstance(settings.get("kubeconfig"), str) and settings["kubeconfig"] == os.environ.get("KUBECONFIG"):
        del settings["kubeconfig"]
    return _choice(subject, settings)


def _choice(subject: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    for key in _UNSUPPORTED:
        if isinstance(settings.get(key), str) and settings[key]:
            raise ProgramError(
                f"{subject}: the Kubernetes provider's {key} setting is not supported; "
                "give this resource a provider that chooses its cluster by kubeconfig and context"
            )
    choice = {key: settings[key] for key in _KEYS if settings.get(key) is not None and settings[key] != ""}
    if "kubeconfig" in choice:
        choice["kubeconfig"] = pulumi.Output.secret(choice["kubeconfig"])
    return choice
