"""The engine's requests as the core's declarations and records, and back."""

from typing import Self

import attrs
from google.protobuf.struct_pb2 import Struct

from truing.errors import TruingError
from truing.kinds.paths import Path
from truing.kube import Json
from truing_provider.default_name import DEFAULTS
from truing_provider.lifecycle import state
from truing_provider.lifecycle.declaration import DEFAULT_ORGANIZATION, Declaration, Owner, Recorded
from truing_provider.lifecycle.property_paths import covers, value_at
from truing_provider.lifecycle.state import CLUSTER, FAILED_AT, PICKLE, PROGRAM
from truing_provider.native import wire
from truing_provider.registry import RESOURCE_TYPES
from truing_provider.resource_type import ResourceType, type_key
from truing_provider.secrecy import secret_fields

_KUBECONFIG: Path = (CLUSTER, "kubeconfig")


@attrs.frozen
class Received:
    """A resource's inputs, and beside them the properties that Pulumi hides, which go back as they came."""

    declared: Declaration
    hidden: Json = attrs.field(repr=False)

    @classmethod
    def of(cls, urn: str, struct: Struct, config: Json) -> Self:
        """`__truing` holds the options that the engine keeps from a provider. A generated SDK sends none."""
        inputs, secrets = wire.decode(struct)
        hidden = {key: inputs.pop(key) for key in (state.NOTES, CLUSTER, DEFAULTS) if key in inputs}
        for key in (PICKLE, FAILED_AT):
            inputs.pop(key, None)
        notes = state.unpacked(hidden.get(state.NOTES, {}))
        resource_type, owner = identify(urn, notes, notes.get("organization") or config.get("organization"))
        secrets = [path for path in secrets if path[0] in inputs]
        for path in secret_fields(resource_type):
            if value_at(inputs, path) is not None and not any(covers(secret, path) for secret in secrets):
                secrets.append(path)
        program = state.program_from(inputs.pop(PROGRAM, None))
        configured = {key: config[key] for key in resource_type.access if key in config}
        declared = Declaration(
            type=resource_type,
            owner=owner,
            program=attrs.evolve(program, config=program.config | configured),
            inputs=inputs,
            options=state.options_from(notes | {"secrets": sorted(secrets, key=str)}),
            cluster=state.cluster_choice(hidden.get(CLUSTER, {}), config),
        )
        return cls(declared, hidden)

    @property
    def unpacks(self) -> bool:
        return bool(state.unpacked(self.hidden.get(state.NOTES, {})).get(state.UNPACKS))

    def inputs(self, declared: Declaration) -> Struct:
        return wire.encode(state.carried(declared.inputs, []) | self.hidden, [*declared.options.secrets, _KUBECONFIG])

    def outputs(self, recorded: Recorded) -> Struct:
        """A provider's config is in state once, with the provider, and not with each resource."""
        chosen = {CLUSTER: self.hidden[CLUSTER]} if self.hidden.get(CLUSTER) else {}
        outputs = state.to_state(recorded, unpacks=self.unpacks) | chosen
        outputs[state.NOTES] = state.packed(outputs[state.NOTES])
        return wire.encode(outputs, [*state.secrets_in_state(recorded), _KUBECONFIG])


def identify(urn: str, notes: Json, organization: str | None) -> tuple[ResourceType, Owner]:
    stack, project, types, name = urn.removeprefix("urn:pulumi:").split("::", 3)
    *parents, token = types.split("$")
    key = type_key(*token.removeprefix("truing:").rpartition(":")[::2])
    resource_type = state.type_in(notes) if state.KIND in notes else RESOURCE_TYPES.get(key)
    if resource_type is None or resource_type.token != token:
        raise TruingError(
            f"{token} is not a resource type of this plugin; it has {', '.join(RESOURCE_TYPES)}. "
            "An object of a generated kind is taken over by declaring it with adopt=True"
        )
    return resource_type, Owner(organization or DEFAULT_ORGANIZATION, project, stack, name, tuple(parents))
