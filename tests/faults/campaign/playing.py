"""Plays schedules, many at a time, and counts what happened in them."""

import asyncio
import collections
import contextlib
import os
import re
from unittest import mock

import attrs

from tests.faults.campaign import invariants
from tests.faults.campaign.engines import PulumiEngine, StandInEngine
from tests.faults.campaign.outsider import Outsider
from tests.faults.campaign.program import SET, resources
from tests.faults.campaign.schedule import KillOperator, Schedule, Up
from tests.faults.campaign.stage import Servers, Stage, kill
from tests.faults.campaign.witness import Witness, as_held, as_wanted
from tests.real_programs import real_rivven
from truing.brokers import ClusterClients
from truing.errors import TruingError
from truing.kube import Client, Connection
from truing.testing.rivvend import RealBroker
from truing.testing.waiting import async_eventually
from truing_provider.lifecycle.guard import ALLOW_DATA_LOSS

_WAIT, _IMPATIENT_WAIT, _CLEAN_WAIT = 10, 0.01, 120
_THERE_BEFORE = re.compile(r"RivvenTopic [^/ ]+/(\S+) was there before it")


@attrs.define
class Played:
    schedule: Schedule
    cli: bool
    counts: collections.Counter = attrs.field(factory=collections.Counter)
    story: list[str] = attrs.field(factory=list)
    error: Exception | None = None

    def __str__(self):
        seed = self.schedule.seed
        replay = f"python -m tests.faults.campaign --seed {seed}{' --cli' * self.cli}"
        headline = f"Schedule {seed} failed: {type(self.error).__name__}: {self.error}"
        return "\n".join([headline, f"Replay it with: {replay}", *(f"  {line}" for line in self.story)])


@contextlib.asynccontextmanager
async def servers(sandbox, folder, kafka=None):
    """Two rivvend where that is installed, or else two of the sandbox's stand-ins."""
    async with contextlib.AsyncExitStack() as stack:
        stack.enter_context(mock.patch.multiple("pulumi.log", warn=str, error=str))  # with no engine, they would print
        stack.enter_context(mock.patch.dict(os.environ))
        brokers = sandbox.brokers[:2]
        if real_rivven():
            brokers = [RealBroker(folder / f"broker-{number}") for number in range(2)]
            for broker in brokers:
                stack.callback(broker.kill)
                await asyncio.to_thread(broker.start)
        kube = await stack.enter_async_context(Client(Connection.load(sandbox.kubeconfig), timeout=120))
        clients = await stack.enter_async_context(ClusterClients(timeout=60))
        yield Servers(sandbox, kube, clients, [each.address for each in brokers], kafka, folder)


async def play_all(servers, schedules, *, cli=False, at_once=8, patience=60, tell=lambda _: None):
    """`schedules` is read only as far as there is room to play."""
    schedules, results = iter(schedules), []

    async def play_some():
        for schedule in schedules:
            played = Played(attrs.evolve(schedule, kafka=schedule.kafka and bool(servers.kafka)), cli)
            try:
                await _play(servers, played, patience)
            except Exception as error:
                played.error = error
            tell(played)
            results.append(played)

    await asyncio.gather(*(play_some() for _ in range(at_once)))
    return results


def totals(results):
    found = collections.Counter()
    for played in results:
        wanted, engine = played.schedule, "the Pulumi CLI" if played.cli else "the stand-in engine"
        features = {"Kafka": wanted.kafka, "the mirror": wanted.mirror, "a TopicSet": wanted.has_sets}
        found.update(played.counts)
        found.update([f"schedules on {engine}, {wanted.front} front"])
        found.update(f"schedules on {engine}, with {name}" for name, has in features.items() if has)
    return found


async def _play(servers, played, patience):
    wanted = played.schedule
    played.story.append(str(attrs.asdict(wanted, filter=lambda field, _: field.name not in ("steps", "final"))))
    async with Stage(servers, wanted).open() as stage:
        if played.cli:
            where = servers.sandbox, stage.folder / "project", stage.namespace
            engine = await asyncio.to_thread(PulumiEngine, wanted.front, stage.kubeconfig, *where)
        else:
            engine = StandInEngine(wanted.front, stage.kubeconfig)
        await _Player(stage, engine, played).play(patience)
    for name, client in (await stage.topics_on_brokers()).items():
        await client.delete(name)


class _Player:
    def __init__(self, stage, engine, played):
        self._stage, self._engine, self._story, self._counts = stage, engine, played.story, played.counts
        self._outsider = Outsider(stage)
        self._witness = Witness(stage, self._outsider)
        self._holders = {}  # for each topic, the resources that have declared it since the last green `up`
        self._in_doubt = set()
        self._unproven = set()  # Kafka topics whose id may not have reached state, and which the user so adopts
        self._left_a_set = set()  # direct topics, which need `adopt` to come back after a run that failed
        self._adopted, self._left_by_hand, self._unrecorded = set(), set(), set()

    async def play(self, patience):
        stage, watching = self._stage, asyncio.create_task(self._witness.follow())
        try:
            for step in stage.schedule.steps:
                self._story.append(f"{step}")
                self._story[-1] += f": {await self._take(step)}"
            stage.calm()
            await self._outsider.withdraw()
            self._story.append(f"the clean up: {stage.schedule.final}")
            await self._judge(patience)
        finally:
            for each in (watching, stage.operating):
                if each.done():
                    each.result()
            await kill(watching)
        self._counts["status claims checked"] = self._witness.claims
        self._counts["operators killed"] = stage.operator_kills
        for each in stage.pulumi_faults.injected + stage.operator_faults.injected:
            self._counts[f"fault: {each.fault.value}"] += 1

    async def _take(self, step):
        if isinstance(step, Up):
            outcome = await self._up(step)
            self._counts[f"up: {outcome.partition(':')[0]}"] += 1
            return outcome
        if isinstance(step, KillOperator):
            self._stage.kill_operator_after(step.after)
            return "armed"
        if not await getattr(self._outsider, step.act)(step.name):
            return "skipped"
        if step.act == "delete_object":  # which leaves its topic
            self._left_by_hand.add(step.name)
        self._counts["messages published" if step.act == "publish" else "outside edits"] += 1
        return "done"

    async def _up(self, step):
        declared, faults = {each.name for each in step.topics}, self._stage.pulumi_faults
        self._outsider.condemned |= self._holders.keys() - declared - self._outsider.messages.keys()
        self._left_a_set |= {name for name in self._holders.keys() - declared if SET in self._holders[name]}
        for topic in step.topics:
            self._holders.setdefault(topic.name, {None}).add(topic.holder)
        timeout = _IMPATIENT_WAIT if step.impatient else _WAIT
        death = asyncio.wrap_future(faults.kill_after(step.killed_after or 10**9))
        running = asyncio.create_task(
            self._engine.up(self._program(step.topics), timeout=timeout, refresh=step.refresh)
        )
        await asyncio.wait([running, death], return_when=asyncio.FIRST_COMPLETED)
        await kill(running)
        await asyncio.to_thread(faults.revive)
        if running.cancelled():
            self._note_interruption(step, killed=True)
            return f"killed: {death.result()}"
        if isinstance(error := running.exception(), TruingError):
            self._note_interruption(step, killed=False)
            return f"failed: {str(error)[-600:]!r}"
        running.result()
        self._in_doubt -= declared - (self._unproven & self._outsider.tampered)
        self._holders = {each.name: {each.holder} for each in step.topics}
        await self._confirm_green(step.topics)
        return "green"

    def _note_interruption(self, step, *, killed):
        """Notes the topics that may now be in no state, by the two limits that this package's docstring names."""
        outsider, declared = self._outsider, {each.name for each in step.topics}
        changing_hands = {name for name, holders in self._holders.items() if len(holders) > 1}
        if killed:
            self._in_doubt |= changing_hands | (declared & outsider.condemned)
        if self._stage.schedule.kafka:
            perhaps_created = changing_hands | outsider.condemned | outsider.tampered
            self._unproven |= {each.name for each in step.topics if each.direct} & perhaps_created
            self._in_doubt |= self._unproven & perhaps_created

    async def _confirm_green(self, topics):
        """Without a refresh, Pulumi cannot know of an outside edit."""
        for each in topics:
            if each.name not in self._outsider.tampered | self._outsider.condemned and (each.direct or self._waits):
                held = as_held(await self._stage.client_of(each.name).describe(each.name))
                assert held == as_wanted(each.spec), f"status: `up` was green for {each}, and the brokers held {held}"

    async def _clean_up(self):
        """The user adopts a topic that was filled and changed by hand before a killed operator recorded making it."""
        outsider = self._outsider
        while True:
            try:
                program = self._program(self._stage.schedule.final)
                await self._engine.up(program, timeout=_CLEAN_WAIT, refresh=True)
                return program
            except TruingError as error:
                named = set(_THERE_BEFORE.findall(str(error))) - self._unrecorded
                if not (named and self._stage.operator_kills and named <= outsider.tampered & outsider.messages.keys()):
                    raise
                self._unrecorded |= named
                self._counts["adopted after an interrupted creation"] += len(named)

    async def _judge(self, patience):
        stage, program = self._stage, await self._clean_up()
        await self._confirm_green(stage.schedule.final)
        await invariants.no_message_is_lost(stage, self._outsider)
        outputs = self._engine.outputs()

        async def has_settled():
            await invariants.state_equals_the_cluster(stage, outputs)
            left = await invariants.each_thing_has_one_owner(stage, outputs, self._in_doubt | self._left_by_hand)
            self._counts["left by an interrupted up"] = len(left - self._left_by_hand)
            if stage.origin:
                await invariants.git_equals_the_cluster(stage)
            return True

        await async_eventually(has_settled, patience)
        changes = await self._engine.changes(program, timeout=_CLEAN_WAIT)
        assert not changes, f"state: a preview still shows {changes}"
        await invariants.no_message_is_lost(stage, self._outsider)
        await invariants.no_status_was_false(stage, self._witness)

    @property
    def _waits(self):
        return self._stage.schedule.wait

    def _program(self, topics):
        adopting = (
            self._unproven | self._left_by_hand | {each.name for each in topics if each.direct} & self._left_a_set
        )
        topics = [attrs.evolve(each, adopt=each.adopt or each.name in adopting | self._unrecorded) for each in topics]
        self._adopted |= {each.name for each in topics if each.adopt}
        # An adopted topic goes only when it is named. No other schedule has these names, and they get no messages.
        named = {*os.environ.get(ALLOW_DATA_LOSS, "").split(","), *self._adopted & self._outsider.condemned}
        os.environ[ALLOW_DATA_LOSS] = ",".join(named)
        return resources(topics, self._stage.places, wait=self._waits)
