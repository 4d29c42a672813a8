"""Stands between an edit and a topic's messages."""

import os
from collections.abc import Awaitable, Callable

from truing.errors import TruingError
from truing.kinds.changes import Change, Risk
from truing.kinds.unknown import holds_unknown
from truing_provider.lifecycle.declaration import Declaration
from truing_provider.lifecycle.run import Run, key_of

ALLOW_DATA_LOSS = "TRUING_ALLOW_DATA_LOSS"


class Refused(TruingError):
    """A change that is not made, with the way out."""


def holds_data(declared: Declaration) -> bool:
    return declared.type.name in ("Topic", "BrokerTopic")


def describe(declared: Declaration, change: Change) -> str:
    before, after = (declared.show(change.path, value) for value in (change.old, change.new))
    return f"{declared.field(change.path)} would go from {before} to {after}"


def warn_of_risks(run: Run, declared: Declaration, changes: list[Change]) -> None:
    if run.journal:
        return  # a report shows each change with its risk
    for change in changes:
        if holds_unknown(change.new):
            if holds_data(declared) and change.path[0] in ("name", "namespace", "clusterRef", "partitions"):
                run.warn(declared, f"{declared.field(change.path)} is not known yet; `up` judges it once it is")
        elif change.risk is not Risk.SAFE:
            run.warn(declared, f"{change.risk.value}: {describe(declared, change)}. {change.reason}")


def refuse_replacement(declared: Declaration, old: Declaration, forcing: list[Change]) -> None:
    """Raises unless the `forcing` changes may be made by deleting the `old` resource and creating this one."""
    what = "; ".join(describe(declared, change) for change in forcing)
    changed = {change.path[0] for change in forcing}
    if old.options.retain_on_delete and not changed & {"name", "namespace"}:
        raise Refused(
            f"{what}, which needs a replace, and retain_on_delete keeps the old one in the way. "
            "Keep the old value, use another name, or apply without retain_on_delete first"
        )
    if not holds_data(declared):
        return
    keeps_data = _outlives_its_resource(old)
    shrink = next((change for change in forcing if change.risk is Risk.REFUSED), None)
    if shrink and not changed & {"name", "clusterRef"}:
        way_out = f"Keep partitions={declared.show(shrink.path, shrink.old)}, or"
        if keeps_data:
            raise Refused(
                f"{what}, but a topic cannot lose partitions, and this one is set to outlive its resource, so it "
                f"cannot be created anew either. {way_out} apply delete_on_remove=True without retain_on_delete first"
            )
        if not declared.allows_data_loss:
            raise Refused(
                f"{what}, but a topic cannot lose partitions. {way_out} set allow_data_loss=True to delete the topic, "
                "with its messages, and create it anew"
            )
    elif not keeps_data and not declared.allows_data_loss:
        raise Refused(
            f"{what}, which replaces the topic and deletes its messages. Keep the old value, apply "
            "delete_on_remove=False first to leave the old topic on its brokers, or set allow_data_loss=True"
        )


def refuse_takeover(declared: Declaration, changes: list[Change]) -> None:
    """Raises if what exists could only become what is declared by being replaced."""
    if forcing := [change for change in changes if change.replaces]:
        what = "; ".join(describe(declared, change) for change in forcing)
        raise Refused(
            f"{what}, which cannot be changed in place on what is live. Declare the live value and apply that first"
        )


def is_named_for_loss(declared: Declaration) -> bool:
    allowed = {entry.strip() for entry in os.environ.get(ALLOW_DATA_LOSS, "").split(",")}
    return not allowed.isdisjoint({"*", declared.name, f"{declared.namespace}/{declared.name}"})


async def refuse_deletion(run: Run, declared: Declaration, count_messages: Callable[[], Awaitable[int]]) -> None:
    """Raises unless the topic is empty or its loss was allowed."""
    if obstacle := await obstacle_to_deletion(run, declared, count_messages):
        raise Refused(f"topic {declared.name!r} was not deleted: it {obstacle}")


async def obstacle_to_deletion(
    run: Run, declared: Declaration, count_messages: Callable[[], Awaitable[int]]
) -> str | None:
    if declared.allows_data_loss or is_named_for_loss(declared):
        return None
    # A replace was allowed at its diff, but that is no leave to delete if it counted on the data being kept.
    if key_of(declared) in run.replacing and not _outlives_its_resource(declared):
        return None
    try:
        if not (count := await count_messages()):
            return None
        problem = f"holds {count:,} message{'s' if count > 1 else ''}"
    except TruingError as error:
        problem = f"may hold messages, for they could not be counted ({error})"
    return (
        f"{problem}. To delete it with its data, run again with "
        f"{ALLOW_DATA_LOSS}={declared.name}, or apply allow_data_loss=True first. To keep the data and drop only "
        "the resource, apply delete_on_remove=False first"
    )


def _outlives_its_resource(declared: Declaration) -> bool:
    return declared.options.retain_on_delete or declared.inputs.get("deleteOnRemove") is False
