"""Conditions as values, so that they can be compared before they are written."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from truing.kinds.shape import shape_of
from truing.reconcile import Context


class Finding(NamedTuple):
    type: str
    status: bool | None
    reason: str
    message: str = ""


def publish(ctx: Context, findings: Iterable[Finding]) -> None:
    for finding in findings:
        ctx.set_condition(*finding)


def report_unsupported(ctx: Context, spec: object, given: Mapping[str, object]) -> str:
    """Names the fields that are set in `given`, and those that another revision's CRD let in. Returns the message."""
    unknown = ctx.raw["spec"].keys() - shape_of(type(spec)).by_json_name.keys()
    fields = [*(field for field, is_set in given.items() if is_set), *sorted(unknown)]
    message = f"unsupported, and without effect: {', '.join(fields)}" if fields else ""
    ctx.set_condition("FieldsSupported", not fields, "Unsupported" if fields else "Succeeded", message)
    return message
