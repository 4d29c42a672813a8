"""truing.dead-letter: a second topic, for the messages that consumers of the first give up on."""

from truing.kinds import RivvenTopic, field, model
from truing.kinds.metadata import Int64
from truing.kube import Json
from truing.plugins import InvalidConfig, Plugin, Run
from truing_controllers.topic_plugins import TOPICS

DEAD_LETTER_OF = "truing.dev/dead-letter-of"
_DAY = 86_400_000


@model()
class Config:
    suffix: str = field(default="-dlq", pattern=r"^[-.][-.a-z0-9]*[a-z0-9]$", max_length=32)
    partitions: int = field(default=1, minimum=1, maximum=10_000)
    retention_ms: Int64 = field(default=14 * _DAY, minimum=3_600_000, maximum=3650 * _DAY)
    allow_data_loss: bool = field(default=False, doc="Whether the retention of an existing topic may be shortened.")


class DeadLetter(Plugin[Config]):
    async def run(self, run: Run[Config]) -> None:
        config, metadata, spec = run.config, run.object["metadata"], run.object["spec"]
        if _is_dead_letter(metadata, config.suffix):
            return
        name = metadata["name"] + config.suffix
        for existing in await run.owned(RivvenTopic):
            if existing.metadata.name == name:
                _refuse_loss(existing, config)
        settings = {key: value for key, value in (spec.get("config") or {}).items() if key in _SAME_SETTINGS}
        run.set(
            {
                "apiVersion": TOPICS.api_version,
                "kind": TOPICS.kind,
                "metadata": {"name": name, "annotations": {DEAD_LETTER_OF: metadata["name"]}},
                "spec": {
                    **{key: value for key, value in spec.items() if key in _SAME_FIELDS},
                    "partitions": config.partitions,
                    "config": {**settings, "retentionMs": config.retention_ms, "cleanupPolicy": "delete"},
                    "deleteOnRemove": False,
                },
            }
        )


# It holds the same messages, so they must fit, be as durable, and be readable by the same principals.
_SAME_FIELDS = ("clusterRef", "replicationFactor", "acls")
_SAME_SETTINGS = ("maxMessageBytes", "minInsyncReplicas")


def _is_dead_letter(metadata: Json, suffix: str) -> bool:
    derived = any(owner["kind"] == TOPICS.kind for owner in metadata.get("ownerReferences") or ())
    return derived or DEAD_LETTER_OF in (metadata.get("annotations") or {}) or metadata["name"].endswith(suffix)


def _refuse_loss(existing: RivvenTopic, config: Config) -> None:
    name, spec = existing.metadata.name, existing.spec
    if config.partitions < spec.partitions:
        raise InvalidConfig(f"{name} has {spec.partitions} partitions, and cannot go down to {config.partitions}")
    if config.retention_ms < spec.config.retention_ms and not config.allow_data_loss:
        raise InvalidConfig(
            f"{name} keeps messages for {spec.config.retention_ms} ms, and {config.retention_ms} could delete some; "
            "set allowDataLoss: true in the plugin's config to go ahead"
        )
