"""The IDs by which `pulumi import` and `get` name what exists."""

from truing.errors import TruingError
from truing.kinds.validation import validate
from truing_provider.lifecycle.declaration import Declaration


def addressed(declared: Declaration, id_: str) -> Declaration:
    """`declared`, with the name and the place that the ID gives."""
    if declared.type.name == "TopicSet":
        raise TruingError("a set has no ID to import. Declare its topics, and pass adopt=True")
    place, _, name = id_.rpartition("/")
    inputs = declared.inputs | {"name": name}
    if declared.type.kind is None:
        form = "host:port,host:port/name"
        inputs |= {"brokers": place.split(",")} if place else {}
    else:
        form = "namespace/name" if declared.type.resource.namespaced else "name"
        inputs |= {"namespace": place} if place else {}
    found = declared.with_inputs(inputs)
    if found.spec or validate(declared.type.settings, found.settings):
        raise TruingError(f"{id_[:300]!r} is not an ID of this type, which has the form {form}")
    return found
