"""What the brokers report of a topic, as its inputs and its status."""

from truing.brokers import TopicState
from truing.brokers.planning import inherited_settings, observed_spec, wanted_topic
from truing.kinds.unknown import holds_unknown
from truing.kube import Json
from truing_provider.drivers import broker_dry_run, topic_acls, topic_support
from truing_provider.lifecycle.declaration import Declaration, Recorded
from truing_provider.lifecycle.ownership import Observed


def observed(declared: Declaration, state: TopicState, recorded: Recorded | None = None) -> Observed:
    (reason, trouble), inherited = _trouble(state), inherited_settings(state)
    well = "every broker has the topic" if state.partition_states is None else "every partition has a leader"
    ready = {"type": "Ready", "status": str(not trouble), "reason": reason, "message": trouble or well}
    status: Json = {"currentPartitions": state.partitions, "conditions": [ready, *topic_support.conditions(declared)]}
    if state.drops_settings and not holds_unknown(declared.spec):
        wanted = wanted_topic(declared.name, topic_support.effective_spec(declared)).config(state.capabilities)
        if dropped := sorted(filter(state.has_dropped, wanted)):
            message = broker_dry_run.not_kept(declared, dropped)
            status["conditions"].append(
                {"type": "ConfigApplied", "status": "False", "reason": "NotEnforced", "message": message}
            )
    if state.partition_states is not None:
        status["currentReplicationFactor"] = state.replication_factor
        status["partitions"] = [
            {"partition": each.partition, "replicas": list(each.replicas), "isr": list(each.isr)}
            | ({} if each.leader is None else {"leader": each.leader})
            for each in state.partition_states
        ]
    if inherited:
        status["inheritedConfig"] = {key: value for key, value in inherited.items() if key != "custom"}
    counts = {"partitions": state.partitions, "replicationFactor": state.replication_factor}
    return Observed(
        title=f"the topic {declared.name!r}",
        inputs=observed_spec(topic_acls.in_view(state, declared, recorded), topic_support.effective_spec(declared))
        | declared.settings,
        live=state,
        inherited=inherited,
        unsaid=counts if state.capabilities.inherits else {},
        uid=state.topic_id,
        status=status,
        trouble=trouble,
        repairable=trouble is not None,
    )


def _trouble(state: TopicState) -> tuple[str, str | None]:
    if state.missing_on:
        return "MissingOnBrokers", f"the topic is missing on {', '.join(state.missing_on)}"
    # State holds one value for each field. If the program then asks for that one, only a failure has it applied.
    keys = ("partitions", *sorted({key for copy in state.copies for key in copy.overridden}))
    accounts = [{"partitions": copy.partitions, **copy.config} for copy in state.copies]
    if disputed := [key for key in keys if len({account.get(key) for account in accounts}) > 1]:
        return "BrokersDisagree", f"the brokers disagree on the topic's {', '.join(disputed)}"
    if count := sum(each.leader is None for each in state.partition_states or ()):
        return "NoLeader", f"{count:,} of the topic's partitions cannot be used, for want of a leader"
    if state.is_moving:
        return "ReplicasMoving", "a change of its replication factor was interrupted, and its throttle is still on"
    return "TopicReady", None
