"""Sees every status that the operator writes, and at once asks the brokers or Git whether it is so."""

import asyncio
import contextlib
import re

from tests.faults.campaign.stage import ANCHOR
from truing.brokers.ownership import TOPICS, condition_of
from truing.kinds import GitBranch, GitTarget, WatchRule, resource_of


def is_ready(obj):
    status, metadata = obj.get("status", {}), obj["metadata"]
    is_current = status.get("observedGeneration") == metadata["generation"] and "deletionTimestamp" not in metadata
    return is_current and condition_of(obj, "Ready").get("status") == "True"


def as_held(state):
    """The partitions and retention that the brokers hold. One pair, if all agree."""
    if state is None:
        return set()
    found = {(copy.partitions, int(copy.config["retention.ms"])) for copy in state.copies}
    return found | ({"missing on a broker"} if state.missing_on else set())


def as_wanted(spec):
    return {(spec["partitions"], spec["config"]["retentionMs"])}


class Witness:
    def __init__(self, stage, outsider):
        self._stage, self._outsider = stage, outsider
        self.falsehoods, self.commits, self.claims = [], set(), 0

    async def follow(self):
        stage = self._stage
        judges = [(TOPICS, stage.namespace, self._topic)]
        if stage.rivals_namespace:
            judges.append((TOPICS, stage.rivals_namespace, self._rival))
        if stage.origin:
            judges += [(resource_of(kind), stage.namespace, self._commits) for kind in (GitBranch, GitTarget)]
            judges.append((resource_of(WatchRule), stage.namespace, self._rule))
        await asyncio.gather(*(self._follow(*each) for each in judges))

    async def _follow(self, resource, namespace, judge):
        events = self._stage.kube.watch(resource.path(namespace), request_timeout=None, resourceVersion="0")
        async with contextlib.aclosing(events):
            async for event in events:
                await judge(event.object)

    async def _topic(self, topic):
        name, status = topic["metadata"]["name"], topic.get("status", {})
        if not (is_ready(topic) or status.get("topicExists")):
            return
        state = await self._stage.client_of(name).describe(name)
        held = as_held(state)
        if is_ready(topic):
            is_so = held == as_wanted(topic["spec"]) and status["currentPartitions"] == state.partitions
        else:
            is_so = state is not None and status["currentPartitions"] <= state.partitions
        # It was so when it was written, as far as anyone can tell, if the topic has had reason to change since.
        if name in self._outsider.tampered or (not is_so and await self._has_moved_on(topic)):
            return
        self.claims += 1
        if not is_so:
            self.falsehoods.append(f"{name} said {status} of {topic['spec']}, and the brokers held {held}")

    async def _has_moved_on(self, topic):
        then = topic["metadata"]
        now = (await self._stage.kube.find(TOPICS, then["name"], namespace=then["namespace"]) or {}).get("metadata")
        return not now or "deletionTimestamp" in now or any(now[key] != then[key] for key in ("uid", "generation"))

    async def _rival(self, topic):
        self.claims += "status" in topic
        if is_ready(topic) or condition_of(topic, "Claimed").get("status") == "True":
            self.falsehoods.append(f"the younger {topic['metadata']['name']} claimed a topic that has an owner")

    async def _commits(self, obj):
        named = set(re.findall(r"\b[0-9a-f]{40}\b", str(obj.get("status"))))
        self.claims += len(named - self.commits)
        self.commits |= named

    async def _rule(self, rule):
        if is_ready(rule):
            self.claims += 1
            path = f"live/{self._stage.namespace}/configmaps/{ANCHOR}.yaml"
            if not await asyncio.to_thread(self._stage.origin.git, "ls-tree", "main", path, check=False):
                self.falsehoods.append("the rule was Ready before its first snapshot was on the remote")
