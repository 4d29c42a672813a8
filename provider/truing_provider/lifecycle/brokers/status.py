"""What state records of a topic that was read from its brokers."""

import attrs

from truing.brokers import TopicState
from truing.brokers.planning import observed_spec, typed_config
from truing.kube import Json
from truing_provider.lifecycle import differences
from truing_provider.lifecycle.brokers import support
from truing_provider.lifecycle.declaration import Declaration, Recorded


def present(declared: Declaration, state: TopicState) -> Json:
    """The inputs that would declare the topic as it is."""
    return observed_spec(state, support.effective_spec(declared)) | declared.settings


def inheriting(declared: Declaration, state: TopicState) -> Declaration:
    """`declared`, knowing what the settings that it leaves out come to."""
    if not state.inherited:
        return declared
    return attrs.evolve(declared, inherited=typed_config(state.inherited, state.capabilities))


def observed(declared: Declaration, state: TopicState, cluster: Json | None) -> Recorded:
    declared = inheriting(declared, state)
    reason, trouble = _trouble(state)
    ready = {"status": "False" if trouble else "True", "reason": reason, "message": trouble or _well(state)}
    conditions = [{"type": "Ready", **ready}, *support.support_conditions(declared)]
    status: Json = {"currentPartitions": state.partitions, "conditions": conditions}
    if state.partition_states is not None:
        status["currentReplicationFactor"] = state.replication_factor
        status["partitions"] = [
            {"partition": each.partition, "replicas": list(each.replicas), "isr": list(each.isr)}
            | ({} if each.leader is None else {"leader": each.leader})
            for each in state.partition_states
        ]
    if declared.inherited:
        status["inheritedConfig"] = declared.inherited
    wanted = support.effective_spec(declared)
    live = observed_spec(state, wanted)
    return Recorded(
        declared=declared if live == wanted else differences.as_seen(declared, live | declared.settings),
        uid=state.topic_id,
        cluster=cluster,
        status=status,
        failure=trouble,
    )


def _trouble(state: TopicState) -> tuple[str, str | None]:
    if state.missing_on:
        return "MissingOnBrokers", f"the topic is missing on {', '.join(state.missing_on)}"
    # State holds one value for each field. If the program then asks for that one, only a failure has it applied.
    if disputed := _disputed(state):
        return "BrokersDisagree", f"the brokers disagree on the topic's {', '.join(disputed)}"
    if count := sum(each.leader is None for each in state.partition_states or ()):
        return "NoLeader", f"{count:,} of the topic's partitions cannot be used, for want of a leader"
    return "TopicReady", None


def _disputed(state: TopicState) -> list[str]:
    keys = sorted({key for copy in state.copies for key in copy.overridden})
    accounts = [{"partitions": copy.partitions, **copy.config} for copy in state.copies]
    return [key for key in ("partitions", *keys) if len({account.get(key) for account in accounts}) > 1]


def _well(state: TopicState) -> str:
    return "every broker has the topic" if state.partition_states is None else "every partition has a leader"
