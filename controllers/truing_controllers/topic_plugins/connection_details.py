"""truing.connection-details: a ConfigMap that tells a client where a topic is."""

from truing.brokers.locating import endpoints
from truing.kinds import RivvenCluster, field, model, resource_of
from truing.plugins import Plugin, PluginError, Run
from truing_controllers.topic_plugins import TOPICS
from truing_controllers.topic_plugins.dead_letter import DEAD_LETTER_OF


@model()
class Config:
    name: str | None = field(default=None, doc="The ConfigMap's name; by default, the topic's and -connection.")
    prefix: str = field(default="", pattern=r"^[A-Za-z0-9_]*$", max_length=64, doc="Goes before each key.")
    extra: dict[str, str] = field(factory=dict, doc="More entries.")


class ConnectionDetails(Plugin[Config]):
    """The keys are fit for `envFrom`. It holds no credentials."""

    async def run(self, run: Run[Config]) -> None:
        config, metadata, spec = run.config, run.object["metadata"], run.object["spec"]
        reference = spec["clusterRef"]
        cluster = await run.get(resource_of(RivvenCluster), reference["name"], namespace=reference.get("namespace"))
        if cluster is None or not (brokers := endpoints(cluster)):
            # An error keeps the last details, where deriving nothing would delete them.
            raise PluginError(f"RivvenCluster {reference['name']} {'has no ready broker' if cluster else 'is missing'}")
        details = {"TOPIC": metadata["name"], "BROKERS": ",".join(brokers), "PARTITIONS": str(spec["partitions"])}
        for topic in run.list_derived(TOPICS):
            if DEAD_LETTER_OF in (topic["metadata"].get("annotations") or {}):
                details["DEAD_LETTER_TOPIC"] = topic["metadata"]["name"]
        run.set(
            {
                "apiVersion": "v1",
                "kind": "ConfigMap",
                "metadata": {"name": config.name or f"{metadata['name']}-connection"},
                "data": {config.prefix + key: value for key, value in (details | config.extra).items()},
            }
        )
