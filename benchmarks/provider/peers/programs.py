"""The same topics, declared with each provider. Each imports only what it needs."""

import importlib

import pulumi


def declare(provider: str, count: int, namespace: str, *, wait: bool) -> None:
    topics = {
        f"topic-{number}": {"partitions": 1 + number % 12, "topic_labels": {"team": "shop"}} for number in range(count)
    }
    if provider in ("stock", "floor"):
        for name, topic in topics.items():
            inputs = {"name": name, "namespace": namespace, "clusterRef": {"name": "main", "namespace": "default"}}
            inputs |= {"partitions": topic["partitions"], "topicLabels": topic["topic_labels"], "uid": None}
            if provider == "stock":
                importlib.import_module("stock").Topic(name, inputs)
            else:
                pulumi.CustomResource("floor:index:Topic", name, inputs)
        return
    front = importlib.import_module("pulumi_truing.native" if "native" in provider else "pulumi_truing")
    shared = {"namespace": namespace, "cluster_ref": {"name": "main", "namespace": "default"}, "wait": wait}
    if "TopicSet" in provider:
        front.TopicSet("all", topics=topics, **shared)
    else:
        for name, topic in topics.items():
            front.Topic(name, **shared, **topic)
