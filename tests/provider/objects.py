"""What a colleague with kubectl, or an operator, does to the objects of a test's namespace."""

import asyncio
import json

from truing.brokers import BrokerAccess, ClusterClients
from truing.brokers.planning import plan_topic, wanted_topic
from truing.kinds import RivvenTopic, resource_of
from truing.testing.waiting import async_eventually

TOPICS = resource_of(RivvenTopic)
NOW = "2026-01-01T00:00:00Z"


class Objects:
    """The name defaults to the namespace's, as in the `topic` fixture."""

    def __init__(self, kube, namespace):
        self.kube, self.namespace = kube, namespace

    async def get(self, name=None, resource=TOPICS):
        return await self.kube.find(resource, name or self.namespace, namespace=self.namespace)

    async def at_generation(self, generation, name=None, resource=TOPICS):
        async def reached():
            found = await self.get(name, resource)
            return found and found["metadata"]["generation"] == generation and found

        return await async_eventually(reached)

    async def create(self, spec, name=None, resource=TOPICS, **metadata):
        body = {"metadata": {"name": name or self.namespace, "namespace": self.namespace, **metadata}, "spec": spec}
        path = resource.path(self.namespace)
        typed = {"apiVersion": resource.api_version, "kind": resource.kind, **body}
        return await self.kube.request("POST", path, query={"fieldManager": "colleague"}, body=typed)

    async def edit(self, patch, name=None, resource=TOPICS, subresource=None):
        path = resource.path(self.namespace, name or self.namespace, subresource)
        return await self.kube.request("PATCH", path, query={"fieldManager": "colleague"}, body=patch)

    async def delete(self, name=None, resource=TOPICS):
        await self.kube.delete(resource, name or self.namespace, namespace=self.namespace)

    async def report(self, status, name=None, resource=TOPICS):
        return await self.edit({"status": status}, name, resource, "status")


def condition(type_, status, reason, message=""):
    return {"type": type_, "status": status, "reason": reason, "message": message, "lastTransitionTime": NOW}


def topic_status(generation, phase="Ready", *, partitions=3, message="Topic is ready"):
    """A status as upstream's topic operator writes it in that phase."""
    exists = phase in ("Ready", "Error")
    reason = {"Ready": "TopicReady", "Error": "ReconcileError", "Failed": "ValidationFailed"}.get(phase, phase)
    return {
        "phase": phase,
        "message": message,
        "currentPartitions": partitions if exists else 0,
        "topicExists": exists,
        "observedGeneration": generation,
        "conditions": [condition("Ready", str(exists), reason, message)],
    }


async def fill(client, name, messages=2, partitions=3):
    """Makes the topic on the brokers if it is not there, and publishes to it."""
    if await client.describe(name) is None:
        await client.apply(plan_topic(wanted_topic(name, {"partitions": partitions}), None, client.capabilities))
    for number in range(messages):
        await client.publish(name, b"message %d" % number)


def live(sandbox, namespace, kind, name):
    text = sandbox.kubectl("get", kind, name, "-n", namespace, "-o", "json", "--ignore-not-found")
    return json.loads(text) if text.strip() else None


def with_message(sandbox, name):
    on_brokers(sandbox, lambda client: fill(client, name, messages=1))


def messages_in(sandbox, name):
    return on_brokers(sandbox, lambda client: client.count_messages(name))


def on_brokers(sandbox, action):
    async def act():
        async with ClusterClients() as clients:
            return await action(clients.get(BrokerAccess(sandbox.broker_addresses)))

    return asyncio.run(act())


def patch(sandbox, namespace, kind, name, body, *options):
    sandbox.kubectl("patch", kind, name, "-n", namespace, "--type=merge", "-p", json.dumps(body), *options)


def declare_cluster(sandbox, namespace, name, addresses):
    body = {"apiVersion": "rivven.hupe1980.github.io/v1alpha1", "kind": "RivvenCluster", "spec": {"replicas": 1}}
    sandbox.kubectl("create", "-n", namespace, "-f", "-", input=json.dumps(body | {"metadata": {"name": name}}))
    status = {"status": {"readyReplicas": 1, "brokerEndpoints": addresses}}
    patch(sandbox, namespace, "rivvencluster", name, status, "--subresource=status")
