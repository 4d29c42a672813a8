"""Writes a declaration over what is live, judging it anew whenever that changes, and waits for the result."""

import asyncio

import attrs

from truing.errors import TruingError
from truing.kinds.changes import Change
from truing.kube import ApiError, Conflict, Json, KubeError, NotFound
from truing_provider.lifecycle import data_guard, differences
from truing_provider.lifecycle.declaration import Declaration, Operation, Recorded
from truing_provider.lifecycle.kubernetes import ownership, presence, rehearsal, topic_data, waiting
from truing_provider.lifecycle.kubernetes.applying import apply
from truing_provider.lifecycle.kubernetes.cluster import Cluster, place_of
from truing_provider.lifecycle.kubernetes.readiness import is_going
from truing_provider.lifecycle.owner import Mark
from truing_provider.lifecycle.program import rivalry
from truing_provider.lifecycle.run import Run

# Each write names the version that it was judged on, and a controller's status write makes that stale.
ATTEMPTS = 10
# A CRD that the same `up` has just created is served a moment later.
_CRD_PAUSES = (0.1, 0.2, 0.4, 0.8, 1.5)


class InDoubt(TruingError):
    """A write that may have landed. `is_new`: it would have made a new object, of whose UID nothing is known."""

    def __init__(self, error: KubeError, *, is_new: bool) -> None:
        super().__init__(f"it is not known whether the {'object' if is_new else 'update'} was stored: {error}")
        self.is_new = is_new


async def refuse_rival_elsewhere(run: Run, cluster: Cluster, declared: Declaration, live: Json) -> None:
    """Another front, or another provider resource, is another process, whose claims this run does not hold."""
    if (mark := Mark.of(live)) and run.other_providers.have_announced([place_of(await cluster.identity(), declared)]):
        rival = "a resource of another provider" if mark.owner == declared.owner else repr(mark.owner.name)
        raise data_guard.Refused(rivalry(declared, rival))


async def judge(
    run: Run, cluster: Cluster, declared: Declaration, recorded: Recorded | None, live: Json
) -> tuple[Declaration, list[Change]]:
    """Raises unless `declared` may be written over `live`. Returns what to write, and what that changes."""
    await refuse_rival_elsewhere(run, cluster, declared, live)
    if recorded is None:
        ownership.refuse_taking(declared, live)
    else:
        ownership.refuse_keeping(declared, recorded, live)
    declared, changes = await presence.compare(cluster, declared, recorded, live)
    run.judge(declared, changes)
    data_guard.refuse_takeover(declared, changes)
    return declared, changes


async def write(run: Run, cluster: Cluster, declared: Declaration, recorded: Recorded | None, token: str) -> Json:
    written_over: list[Json | None] = []
    try:
        return await _keep_writing(run, cluster, declared, recorded, token, written_over)
    except KubeError as error:
        # A 429 may answer the repeat of a write whose first answer was lost.
        is_refusal = isinstance(error, ApiError) and error.status < 500 and error.status != 429
        if is_refusal or not (written_over or recorded):
            raise
        raise InDoubt(error, is_new=None in written_over) from None


async def _keep_writing(
    run: Run,
    cluster: Cluster,
    declared: Declaration,
    recorded: Recorded | None,
    token: str,
    written_over: list[Json | None],
) -> Json:
    mark = ownership.mark_for(declared, token)
    live = await cluster.find(declared) if recorded else None
    pauses = iter(_CRD_PAUSES)
    for _ in range(ATTEMPTS):
        if live is not None and is_going(live):
            await waiting.until_gone(run, declared, "update" if recorded else "create", cluster, live)
            live = None
        wanted, changes = await judge(run, cluster, declared, recorded, live) if live else (declared, [])
        data_guard.warn_of_risks(run, wanted, changes)
        try:
            async with cluster.turn:
                run.refuse_if_cancelled()
                written_over.append(live)
                return await apply(cluster.client, wanted, mark, live, changes)
        except Conflict:
            pass
        except NotFound as error:
            if rehearsal.lacks_namespace(error) or (pause := next(pauses, None)) is None:
                raise TruingError(rehearsal.missing(declared, error)) from None
            await asyncio.sleep(pause)
        live = await cluster.find(declared)
    raise TruingError(f"its object changed under each of {ATTEMPTS} attempts to write it; run again")


async def settle(run: Run, cluster: Cluster, recorded: Recorded, live: Json, operation: Operation) -> Recorded:
    declared, failure = recorded.declared, None
    if declared.inputs.get("wait", True):
        live, failure = await waiting.until_ready(run, declared, operation, cluster, live)
    recorded = attrs.evolve(recorded, uid=live["metadata"]["uid"], status=live.get("status"), failure=failure)
    try:
        observed = await presence.observed(cluster, recorded, live)
    except KubeError:
        return recorded  # the object is written, and must reach state
    seen = observed.declared.inputs
    for change in differences.between(seen, declared.ignoring_changes_from(seen)):
        told = f"{declared.field(change.path)} is stored as {declared.show(change.path, change.old)}"
        run.warn(declared, f"{told}, for something else changed it; name it in ignore_changes to accept that")
    if failure is None and declared.inputs.get("wait", True) and (gap := topic_data.shortfall(live)):
        run.warn(declared, gap)
    return observed
