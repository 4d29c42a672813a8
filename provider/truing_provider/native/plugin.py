"""The calls of Pulumi's provider protocol about the plugin itself, and its ways to fail.

For an `up` with a refresh, the engine starts a second process and asks it only these. So the models are loaded on
first use, and the lifecycle core not at all.
"""

from importlib import metadata
from typing import TYPE_CHECKING, Any

from google.protobuf.empty_pb2 import Empty
from pulumi.runtime.proto import plugin_pb2
from pulumi.runtime.proto import provider_pb2 as pb

from truing.errors import TruingError

if TYPE_CHECKING:
    from truing.kinds.validation import Problem

_ENGINE_CONFIG = ("version", "pluginDownloadURL", "pluginChecksums", "__internal")


class PartlyDone(TruingError):
    """The operation failed, and the engine is to store what it left."""

    def __init__(self, details: pb.ErrorResourceInitFailed) -> None:
        super().__init__(details.reasons[0])
        self.details = details


class Plugin:
    """The methods are named as the protocol names them."""

    async def GetPluginInfo(self, _: Empty) -> plugin_pb2.PluginInfo:
        return plugin_pb2.PluginInfo(version=metadata.version("pulumi-truing"))

    async def GetSchema(self, _: pb.GetSchemaRequest) -> pb.GetSchemaResponse:
        from truing_provider.package_schema import package_schema_text

        return pb.GetSchemaResponse(schema=package_schema_text())

    async def CheckConfig(self, request: pb.CheckRequest) -> pb.CheckResponse:
        if all(key in _ENGINE_CONFIG for key in request.news.fields):
            return pb.CheckResponse(inputs=request.news)
        from truing.kinds.validation import validate
        from truing_provider.catalog.plugin import ProviderConfig
        from truing_provider.native import wire

        config, secrets = wire.decode(request.news)
        # The engine does not yet say which of these are secret.
        failures = check_failures(validate(ProviderConfig, own_config(config)))
        return pb.CheckResponse(inputs=wire.encode(config, [*secrets, ("kubeconfig",)]), failures=failures)

    async def DiffConfig(self, request: pb.DiffRequest) -> pb.DiffResponse:
        """Never a replace, which would delete every object. Each resource refuses a cluster that is not its own."""
        if request.olds == request.news:
            return pb.DiffResponse(changes=pb.DiffResponse.DIFF_NONE)
        from truing_provider.native import wire

        old, new = (wire.decode(each)[0] for each in (request.olds, request.news))
        differing = sorted(key for key in {*old, *new} if old.get(key) != new.get(key))
        changes = pb.DiffResponse.DIFF_SOME if differing else pb.DiffResponse.DIFF_NONE
        return pb.DiffResponse(changes=changes, diffs=differing)

    async def Cancel(self, _: Empty) -> Empty:
        """The engine sends it to each plugin as it ends, and this one has nothing under way."""
        return Empty()


def own_config(config: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key not in _ENGINE_CONFIG and value != ""}


def check_failures(problems: "list[Problem]") -> list[pb.CheckFailure]:
    # With no property, since the engine would print its value.
    return [pb.CheckFailure(reason=problem.describe(python_names=False, hide_value=True)) for problem in problems]
