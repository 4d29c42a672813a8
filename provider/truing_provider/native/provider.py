"""The calls of Pulumi's provider protocol about resources, each as a call of the lifecycle core."""

from collections.abc import Sequence

import attrs
from google.protobuf.empty_pb2 import Empty
from google.protobuf.struct_pb2 import Struct
from pulumi.runtime.proto import provider_pb2 as pb

from truing.errors import TruingError
from truing.kinds.unknown import holds_unknown
from truing.kinds.validation import validate
from truing.kube import Json
from truing_provider.default_name import DEFAULTS, DefaultNames
from truing_provider.lifecycle import state
from truing_provider.lifecycle.core import Lifecycle
from truing_provider.lifecycle.declaration import Declaration, Operation, Options, Recorded
from truing_provider.lifecycle.state import CLUSTER
from truing_provider.native import detailed_diff, views, wire
from truing_provider.native.engine_log import EngineLog
from truing_provider.native.plugin import PartlyDone, Plugin, check_failures, own_config
from truing_provider.native.properties import Received


class Provider(Plugin):
    def __init__(self, lifecycle: Lifecycle, log: EngineLog) -> None:
        self._lifecycle, self._log = lifecycle, log
        self._config: Json = {}
        self._names = DefaultNames()
        self._importing: set[str] = set()  # URNs that were read with no state, and whose check and diff may follow

    async def Configure(self, request: pb.ConfigureRequest) -> pb.ConfigureResponse:
        self._config = own_config(wire.decode(request.args)[0])
        return pb.ConfigureResponse(acceptSecrets=True, supportsPreview=True)

    async def Check(self, request: pb.CheckRequest) -> pb.CheckResponse:
        received = Received.of(request.urn, request.news, self._config)
        old = Received.of(request.urn, request.olds, self._config) if request.olds.fields else None
        olds = old.declared.inputs | old.hidden if old else {}
        # An earlier release did not note that it filled in the name, so our SDK says when an alias may have changed it.
        if received.hidden.pop(DEFAULTS, None) and old and not old.declared.is_secret(("name",)):
            olds[DEFAULTS] = ["name"]
        declared = self._names.fill(received.declared, olds)
        # Where the program leaves the namespace to the provider, new config must not move the object.
        follows_provider = "namespace" not in declared.inputs and CLUSTER not in received.hidden
        if (
            follows_provider
            and old
            and "namespace" in old.hidden.get(DEFAULTS, ())
            and not holds_unknown(old.declared.inputs.get("namespace"))
        ):
            declared = attrs.evolve(
                declared, cluster=attrs.evolve(declared.cluster, namespace=old.declared.inputs.get("namespace"))
            )
        earlier = (old.declared.inputs, old.declared.options.secrets) if old else ({}, ())
        declared, found = await self._lifecycle.check(declared, *earlier)
        filled_in = {
            "name": "name" not in received.declared.inputs,
            "namespace": follows_provider and declared.inputs.get("namespace"),
        }
        if defaults := [key for key, is_filled_in in filled_in.items() if is_filled_in]:
            received.hidden[DEFAULTS] = defaults
        failures = [
            pb.CheckFailure(property=_fit_to_print(received.declared, each.input), reason=each.message)
            for each in found
        ]
        if not failures and request.urn in self._importing:
            await self._lifecycle.permit_import(declared)
        return pb.CheckResponse(inputs=received.inputs(declared), failures=failures)

    async def Diff(self, request: pb.DiffRequest) -> pb.DiffResponse:
        received, outputs = Received.of(request.urn, request.news, self._config), wire.decode(request.olds)[0]
        recorded = state.recorded_from(outputs, self._config)
        declared, old = (_as_asked(each, request.ignoreChanges) for each in (received.declared, recorded.declared))
        decision = await self._lifecycle.diff(declared, attrs.evolve(recorded, declared=old))
        if state.needs_unpacking(outputs) and not received.unpacks:  # the program has moved to another language
            decision = attrs.evolve(decision, state_only=True)
        # Settings are not live, so they are no difference. Any other fails an import, or since 3.174 is an update.
        if request.urn in self._importing:
            decision = attrs.evolve(
                decision, operation=decision.operation if decision.changes else None, state_only=False
            )
        return detailed_diff.response(decision, declared, recorded, unpacks=received.unpacks)

    async def Create(self, request: pb.CreateRequest) -> pb.CreateResponse:
        received = Received.of(request.urn, request.properties, self._config)
        if request.preview:
            await views.publish(request, self._lifecycle.planned_members(received.declared), self._log)
            return pb.CreateResponse(properties=request.properties)
        recorded = await self._lifecycle.create(_as_asked(received.declared, (), "create", request.timeout))
        return pb.CreateResponse(id=recorded.id, properties=_outcome(received, recorded))

    async def Update(self, request: pb.UpdateRequest) -> pb.UpdateResponse:
        received = Received.of(request.urn, request.news, self._config)
        recorded = self._recorded(request.olds)
        declared, old = (
            _as_asked(each, request.ignoreChanges, "update", request.timeout)
            for each in (received.declared, recorded.declared)
        )
        recorded = attrs.evolve(recorded, declared=old)
        if request.preview:
            await views.publish(request, self._lifecycle.planned_members(declared), self._log)
            declared = declared.ignoring_changes_from(old.inputs)
            return pb.UpdateResponse(properties=received.inputs(declared))
        recorded = await self._lifecycle.update(declared, recorded)
        return pb.UpdateResponse(properties=_outcome(received, recorded))

    async def Read(self, request: pb.ReadRequest) -> pb.ReadResponse:
        outputs = wire.decode(request.properties)[0]
        if "format" in state.unpacked(outputs.get(state.NOTES, {})):
            received = Received.of(request.urn, request.inputs, self._config)
            if CLUSTER in outputs:
                received.hidden[CLUSTER] = outputs[CLUSTER]
            recorded = await self._lifecycle.read(state.recorded_from(outputs, self._config))
        else:  # an import, or a `get`
            received = Received.of(request.urn, request.properties, self._config)
            recorded = await self._lifecycle.discover(received.declared, request.id)
            self._importing.add(request.urn)
        if recorded is None:
            return pb.ReadResponse()
        return pb.ReadResponse(
            id=request.id, properties=received.outputs(recorded), inputs=received.inputs(recorded.declared)
        )

    async def Delete(self, request: pb.DeleteRequest) -> Empty:
        recorded = self._recorded(request.properties)
        declared = _as_asked(recorded.declared, (), "delete", request.timeout)
        await self._lifecycle.delete(attrs.evolve(recorded, declared=declared))
        return Empty()

    async def Invoke(self, request: pb.InvokeRequest) -> pb.InvokeResponse:
        from truing_provider.catalog.plugin import FUNCTIONS
        from truing_provider.native import lookups  # which loads the Kubernetes client, whatever the stack holds

        if (function := FUNCTIONS.get(request.tok)) is None:
            raise TruingError(f"{request.tok} is not a function of this plugin; it has {', '.join(FUNCTIONS)}")
        arguments, secrets = wire.decode(request.args)
        cluster = state.cluster_choice(arguments.pop(CLUSTER, {}), self._config)
        if problems := validate(function.arguments, arguments):
            return pb.InvokeResponse(failures=check_failures(problems))
        if holds_unknown(arguments) or not cluster.known:
            return pb.InvokeResponse()
        result = await lookups.call(self._lifecycle.drivers, function, arguments, cluster, tuple(secrets))
        echoed = [path for path in secrets if path in (("name",), ("namespace",))]
        return pb.InvokeResponse(**{"return": wire.encode(state.carried(result, []), echoed)})  # type: ignore[arg-type]

    async def Cancel(self, _: Empty) -> Empty:
        self._lifecycle.cancel()
        return Empty()

    def _recorded(self, outputs: Struct) -> Recorded:
        return state.recorded_from(wire.decode(outputs)[0], self._config)


def _as_asked(
    declared: Declaration, ignore_changes: Sequence[str], operation: Operation = "update", timeout: float = 0
) -> Declaration:
    """With the options that the engine passes on one call, which are all that a generated SDK has."""
    if not ignore_changes and not timeout:
        return declared
    options: Options = attrs.evolve(
        declared.options,
        ignore_changes=declared.options.ignore_changes or tuple(ignore_changes),
        timeouts={operation: f"{timeout:f}s", **declared.options.timeouts} if timeout else declared.options.timeouts,
    )
    return attrs.evolve(declared, options=options)


def _outcome(received: Received, recorded: Recorded) -> Struct:
    asked = received.declared.options
    options = attrs.evolve(recorded.declared.options, ignore_changes=asked.ignore_changes, timeouts=asked.timeouts)
    if options != recorded.declared.options:
        recorded = attrs.evolve(recorded, declared=attrs.evolve(recorded.declared, options=options))
    outputs = received.outputs(recorded)
    if recorded.failure:
        raise PartlyDone(pb.ErrorResourceInitFailed(id=recorded.id, properties=outputs, reasons=[recorded.failure]))
    return outputs


def _fit_to_print(declared: Declaration, key: str) -> str:
    """The property to blame, or none: the engine prints the program's value of it, whole, and even if it is secret."""
    return "" if declared.is_secret((key,)) or isinstance(declared.inputs.get(key), dict | list) else key
