"""What steps mean for a topic."""

import os
from collections.abc import Iterable

from truing.kube import Json
from truing.plugins.host import Limits, Pipeline
from truing.reconcile import Child, Context, Outcome, Progressing, Stalled
from truing.reconcile.status import conditions_of
from truing_controllers.topic_plugins import BUILT_IN, TOPICS


class TopicSteps:
    def __init__(
        self,
        steps: str | os.PathLike[str] | Json,
        *,
        folder: str | os.PathLike[str] | None = None,
        limits: Limits | None = None,
    ) -> None:
        self.pipeline = Pipeline(steps, folder=folder, built_in=BUILT_IN, adjust=_keeping_messages, limits=limits)

    async def run(self, ctx: Context) -> Outcome | None:
        """None once all is applied and every derived topic is ready, since clients will use those too."""
        return _unready((await self.pipeline.run(ctx)).children)


def _keeping_messages(obj: Json) -> Json:
    """A child goes when its owner does, or with an edit of the steps, and nobody is asked. Its messages must stay."""
    if obj["kind"] == TOPICS.kind and obj["apiVersion"].startswith(f"{TOPICS.group}/"):
        spec = obj.get("spec")
        return {**obj, "spec": {**spec, "deleteOnRemove": False}} if isinstance(spec, dict) else obj
    return obj


def _unready(children: Iterable[Child]) -> Outcome | None:
    for child in children:
        if child.resource != TOPICS or child.action == "deleted":
            continue
        topic, name = child.object, child.key.name
        current = (topic.get("status") or {}).get("observedGeneration") == topic["metadata"]["generation"]
        conditions = conditions_of(topic) if current and not topic["metadata"].get("deletionTimestamp") else {}
        ready = conditions.get("Ready", {})
        if conditions.get("Stalled", {}).get("status") == "True":
            return Stalled("DerivedTopicStalled", f"the derived topic {name} is stalled: {ready.get('message')}")
        if ready.get("status") != "True":
            why = f": {ready['message']}" if ready.get("message") else ""
            return Progressing("DerivedTopicNotReady", f"waiting for the derived topic {name}{why}")
    return None
