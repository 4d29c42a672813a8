"""What the demo does, in order. Everything that it prints was observed."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from rich.console import Console

from truing.brokers import BrokerAccess, ClusterClient, connect
from truing.errors import TruingError
from truing.testing import Sandbox
from truing.testing.waiting import eventually
from truing_cli.demo import program
from truing_cli.demo.stage import Stage

_GIT = "git --git-dir mirror.git"
_KINDS = "rivventopics,watchrules,gittargets,gitbranches,gitproviders,kubeproviders"


def tell(*, real_brokers: bool) -> None:
    console = Console()
    brokers = "rivvend brokers" if real_brokers else "stand-in brokers, which speak Rivven's protocol"
    console.out(f"Starting a real Kubernetes API server, Truing's operator and two {brokers}.", highlight=False)
    with Sandbox(brokers=2, real_brokers=real_brokers) as sandbox:
        began = time.monotonic()
        stage = Stage(sandbox, console)
        stage.quietly("git init --quiet --bare --initial-branch=main mirror.git")
        stage.quietly("pulumi stack init dev")
        for act in (_apply, _use, _edit, _shrink, _destroy, _history):
            act(stage)
        stage.say(
            f"\nThat took {time.monotonic() - began:.0f} s. `truing sandbox run -- bash` gives you the same cluster."
        )


def _apply(stage: Stage) -> None:
    stage.scene("Declare topics and a watch rule, preview them, and apply them")
    stage.write_program(program.FIRST)
    stage.run("pulumi preview")
    stage.run("pulumi up --yes --skip-preview")


def _use(stage: Stage) -> None:
    stage.scene("A green `up` means that they work")
    stage.run("kubectl get rivventopics,watchrules")
    stage.say("")

    async def round_trips(client: ClusterClient) -> None:
        for name in program.TOPICS:
            sent = await client.publish(name, f"hello, {name}".encode())
            read = await client.consume(name, partition=sent.partition, offset=sent.offset)
            if [message.value for message in read] != [sent.value]:
                raise TruingError(f"the demo stopped: a message published to {name} was not read back")
            stage.say(f"  {name}: published a message, and read back {read[0].value.decode()!r}")

    _on_brokers(stage, round_trips)


def _edit(stage: Stage) -> None:
    stage.scene("Read what an edit does to the data, then apply it")
    stage.write_program(program.EDITED)
    stage.run("truing preview")
    stage.run("pulumi up --yes --skip-preview")
    stage.run("kubectl get rivventopics")


def _shrink(stage: Stage) -> None:
    stage.scene("An edit that would destroy messages is refused")
    stage.write_program(program.SHRUNK)
    stage.run("pulumi preview", fails_with="cannot lose partitions")


def _destroy(stage: Stage) -> None:
    def is_mirrored() -> bool:
        history = stage.quietly(f"{_GIT} log --patch main")
        return all(edit in history for edit in program.MIRRORED_EDITS)

    eventually(is_mirrored)
    stage.scene("Destroy it all. The topics hold messages, so that needs a word of consent")
    stage.run("pulumi destroy --yes --skip-preview", env={"TRUING_ALLOW_DATA_LOSS": "*"})
    stage.run(f"kubectl get {_KINDS}")

    async def count(client: ClusterClient) -> None:
        stage.say(f"  The brokers list {len(await client.list_topics())} topics.")

    _on_brokers(stage, count)


def _history(stage: Stage) -> None:
    stage.scene("Git keeps what the watch rule saw")
    stage.run(f"{_GIT} log --stat --reverse --format='%n%h %s' main")
    first = stage.quietly(f"{_GIT} log --diff-filter=A --format=%h -1 main").strip()
    stage.run(f"{_GIT} diff --unified=1 {first} main")


def _on_brokers(stage: Stage, work: Callable[[ClusterClient], Awaitable[None]]) -> None:
    async def run() -> None:
        client = connect(BrokerAccess(stage.sandbox.broker_addresses))
        try:
            await work(client)
        finally:
            await client.close()

    asyncio.run(run())
