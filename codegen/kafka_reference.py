"""The reference of what each Kafka topic setting risks, found by trying edits on its costs."""

from codegen.markdown import escaped, page, table
from truing.kinds.risk import Cost, Edit
from truing.kinds.topic_settings import SETTING_COSTS, discards_more

_EDITS = {
    "lower": Edit("1", "0"),
    "higher": Edit("0", "1"),
    "off": Edit("true", "false"),
    "on": Edit("false", "true"),
    "to `CreateTime`": Edit("LogAppendTime", "CreateTime"),
    "to `LogAppendTime`": Edit("CreateTime", "LogAppendTime"),
}
_INTRO = """# Kafka's topic settings

A change that this table does not list is `safe`, and a change to a key that it does not list is a `caution`. When you
add or remove a key, the other value is the cluster's default. If that cannot be read, the worst is assumed.
"""
_NOTES = """A topic that only compacts has no retention, so a lower one is `safe` there. A program may not set the two
`throttled.replicas` keys, which belong to reassignments. `config.flush_interval_ms` is `flush.ms`, where 0 means never.
Kafka has nothing like `config.message_timestamp_enabled` and `config.idempotent_writes`, so these cause a warning.
"""


def settings_page() -> str:
    keys: dict[tuple[str, str, str], list[str]] = {}
    judged: set[tuple[str | None, str]] = set()
    for cost in SETTING_COSTS:
        # The first cost of each harm is for values that can be read, and the next assumes the worst.
        if not any(key == cost.key and cost.reason.startswith(reason) for key, reason in judged):
            judged.add((cost.key, cost.reason))
            keys.setdefault((_change(cost), f"`{cost.risk.value}`", escaped(cost.reason)), []).append(f"`{cost.key}`")
    rows = [[", ".join(each), *judgement] for judgement, each in keys.items()]
    return page(_INTRO, table(["Key", "Change", "Risk", "Why"], rows), _NOTES)


def _change(cost: Cost) -> str:
    if cost.when is discards_more:
        return "gains a policy"
    picked = [name for name, edit in _EDITS.items() if cost.when(edit)]
    return "any" if len(picked) == len(_EDITS) else ", ".join(picked)
