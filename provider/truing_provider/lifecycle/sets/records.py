"""A set's record as the records of its topics, and back. It is a stored format.

`topics` in state names exactly the topics that the set holds, and says what each was last seen as. The set's token
and cluster are theirs. `members` adds what the inputs cannot say:

    uids    each topic's UID, where it has one
    failed  the topics that must be applied again
    apart   the inputs and secret paths of a topic that no entry can describe, or not without showing a secret
"""

from collections import Counter

import attrs

from truing.kube import Json
from truing_provider.lifecycle.brokers import support
from truing_provider.lifecycle.declaration import Declaration, Recorded
from truing_provider.lifecycle.sets.members import ENTRY_KEYS, Members

_FAILED_EARLIER = "an earlier run failed"


def unfold(recorded: Recorded) -> dict[str, Recorded]:
    facts = recorded.members or {}
    uids, failed, apart = facts.get("uids", {}), set(facts.get("failed", ())), facts.get("apart", {})
    layouts = (recorded.status or {}).get("partitions", {})
    held = {}
    for name, declared in Members(recorded.declared).all().items():
        if name in apart:
            options = attrs.evolve(declared.options, secrets=tuple(map(tuple, apart[name]["secrets"])))
            declared = attrs.evolve(declared, inputs=apart[name]["inputs"], options=options)
        held[name] = Recorded(
            declared=declared,
            uid=uids.get(name),
            token=recorded.token,
            cluster=recorded.cluster,
            status={"partitions": layouts[name]} if name in layouts else None,
            failure=_FAILED_EARLIER if name in failed else None,
        )
    return held


def fold(declared: Declaration, held: dict[str, Recorded], *, token: str | None, failed_count: int) -> Recorded:
    members = Members(declared)
    topics: Json = {}
    apart: Json = {}
    for name, member in held.items():
        if (entry := _entry(members, member.declared)) is None:
            secrets = [list(path) for path in member.declared.options.secrets]
            apart[name] = {"inputs": member.declared.inputs, "secrets": secrets}
        topics[name] = members.entries.get(name, {}) if entry is None else entry
    facts = {
        "uids": {name: member.uid for name, member in held.items() if member.uid},
        "failed": [name for name, member in held.items() if member.failure],
        "apart": apart,
    }
    status: Json = {"topicCount": len(held), "failedCount": failed_count}
    layouts = {name: layout for name, each in held.items() if (layout := (each.status or {}).get("partitions"))}
    if layouts and members.type.kind is None and ("topics",) not in declared.options.secrets:
        status["partitions"] = layouts
    if conditions := _unenforced(held):
        status["conditions"] = conditions
    return Recorded(
        declared=declared.with_inputs(declared.inputs | {"topics": topics}),
        token=token,
        cluster=next((member.cluster for member in held.values() if member.cluster), None),
        status=status,
        members={key: value for key, value in facts.items() if value},
    )


def _entry(members: Members, member: Declaration) -> Json | None:
    entry: Json | None = members.entries.get(member.name)
    if entry is not None and members.inputs_for(member.name, entry) == member.inputs:
        return entry
    if any(path[0] in ENTRY_KEYS for path in member.options.secrets):
        return None
    return members.entry_for(member)


def _unenforced(held: dict[str, Recorded]) -> list[Json]:
    types: dict[str, list[str]] = {}  # most topics of a set are alike
    counts: Counter[str] = Counter()
    for member in held.values():
        if (spec := repr(member.declared.spec)) not in types:
            types[spec] = [condition["type"] for condition in support.support_conditions(member.declared)]
        counts.update(types[spec])
    message = "the brokers do not enforce this setting, which {:,} of the topics give"
    return [
        {"type": name, "status": "False", "reason": "NotEnforced", "message": message.format(count)}
        for name, count in sorted(counts.items())
    ]
