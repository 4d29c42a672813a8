"""The demo's second part: a topic that the operator keeps true, and a watch rule that mirrors it into Git."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from truing.brokers import BrokerAccess, ClusterClient, connect
from truing.errors import TruingError
from truing.testing.waiting import eventually
from truing_cli.demo.stage import Stage

_T = TypeVar("_T")

_PROGRAM = """\
from pulumi_truing import Topic, WatchRule
from repository import target  # a folder in a local Git repository

Topic("clicks", cluster_ref="main", partitions=3)
WatchRule("topics", git_target_ref=target,
          rules=[{"resources": ["rivventopics"]}])
"""
_REPOSITORY = """\
from pathlib import Path

from pulumi_truing import GitBranch, GitProvider, GitTarget, KubeProvider

grant = {"consumer_namespaces": {"from_": "Same"}, "branch_patterns": ["main"]}
url = Path(__file__).with_name("mirror.git").as_uri()
provider = GitProvider("repository", url=url, allowed_git_branches=[grant])
target = GitTarget(
    "live",
    git_branch_ref=GitBranch("main", git_provider_ref=provider, branch="main"),
    kube_provider_ref=KubeProvider("here", in_cluster={}),
    path="live",
    commit={"window": {"idle_timeout": "1s"}},
)
"""
_GIT = "git -C mirror.git"


def play(stage: Stage, *, real_brokers: bool) -> None:
    (stage.open_project("site") / "repository.py").write_text(_REPOSITORY)
    stage.quietly("git init --quiet --bare --initial-branch=main mirror.git")

    stage.scene("On Kubernetes, the operator creates a topic and mirrors it into Git")
    brokers = "Two of its brokers run here" if real_brokers else "Here, two stand-in brokers speak its protocol"
    stage.say(f"The topic is on Rivven, an event streaming platform like Kafka that is written in Rust. {brokers}.")
    stage.write_program(_PROGRAM)
    stage.run("pulumi up --yes --skip-preview")
    stage.run("kubectl get rivventopics")
    stage.say(f"A client published a message to clicks, and read back {_on_brokers(stage, _round_trip)!r}.")
    _await_mirrored(stage, "partitions: 3")

    stage.scene("More partitions are applied and recorded in Git. Fewer are refused")
    stage.write_program(_PROGRAM.replace("partitions=3", "partitions=6"))
    stage.run("pulumi up --yes --skip-preview")
    _await_mirrored(stage, "partitions: 6")
    stage.run(f"{_GIT} log -1 --unified=0 -G partitions | tail -n 2")
    stage.write_program(_PROGRAM.replace("partitions=3", "partitions=2"))
    stage.run("pulumi preview", fails_with="cannot lose partitions")

    stage.scene("To destroy a topic that holds messages also needs consent")
    stage.run("pulumi destroy --yes --skip-preview", env={"TRUING_ALLOW_DATA_LOSS": "clicks"})
    stage.say(f"The brokers now list {len(_on_brokers(stage, lambda client: client.list_topics()))} topics.")


async def _round_trip(client: ClusterClient) -> str:
    sent = await client.publish("clicks", b"hello")
    read = await client.consume("clicks", partition=sent.partition, offset=sent.offset)
    if [message.value for message in read] != [sent.value]:
        raise TruingError("the demo stopped: a message published to clicks was not read back")
    return read[0].value.decode()


def _await_mirrored(stage: Stage, line: str) -> None:
    eventually(lambda: line in stage.quietly(f"{_GIT} log --patch --all"))


def _on_brokers(stage: Stage, work: Callable[[ClusterClient], Awaitable[_T]]) -> _T:
    async def run() -> _T:
        client = connect(BrokerAccess(stage.sandbox.broker_addresses))
        try:
            return await work(client)
        finally:
            await client.close()

    return asyncio.run(run())
