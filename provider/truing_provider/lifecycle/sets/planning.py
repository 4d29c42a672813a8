"""What a set's update does to each topic. The set plays the engine's part for them: it checks, diffs and replaces."""

import contextlib
from typing import Protocol

import attrs

from truing.brokers import BrokerError, ClusterClients
from truing.errors import TruingError
from truing.kinds.changes import Change, Risk
from truing.kinds.paths import Path, Verbatim
from truing.kinds.unknown import holds_unknown
from truing.kube import Json
from truing_provider.catalog.broker_topic import ACCESS_KEYS
from truing_provider.lifecycle import data_guard, differences
from truing_provider.lifecycle.brokers import access, identity
from truing_provider.lifecycle.checks import Checked
from truing_provider.lifecycle.data_guard import Refused
from truing_provider.lifecycle.declaration import Declaration, Recorded
from truing_provider.lifecycle.differences import Diff
from truing_provider.lifecycle.kubernetes.clusters import Clusters
from truing_provider.lifecycle.reporting.foresight import Foresight
from truing_provider.lifecycle.run import Run, forgets_unreachable, key_of
from truing_provider.lifecycle.sets import crowd, records
from truing_provider.lifecycle.sets.heirs import Heirs
from truing_provider.lifecycle.sets.members import Members


class PerTopic(Protocol):
    """The lifecycle of a single resource."""

    async def check(self, declared: Declaration, old_inputs: Json) -> Checked: ...
    async def diff(self, declared: Declaration, recorded: Recorded) -> Diff: ...
    async def create(self, declared: Declaration, token: str | None = None) -> Recorded: ...
    async def update(self, declared: Declaration, recorded: Recorded) -> Recorded: ...
    async def read(self, recorded: Recorded) -> Recorded | None: ...
    async def delete(self, recorded: Recorded) -> None: ...
    async def foresee_deletion(self, recorded: Recorded) -> None: ...


@attrs.frozen
class Step:
    """With no `declared` the topic leaves the set, and with no `recorded` it joins it."""

    declared: Declaration | None
    recorded: Recorded | None
    diff: Diff | None = None


@attrs.frozen
class Plan:
    declared: Declaration
    steps: dict[str, Step]
    diff: Diff

    @property
    def leaving(self) -> dict[str, Recorded]:
        return {name: step.recorded for name, step in self.steps.items() if step.recorded and not step.declared}


class Planner:
    def __init__(
        self, per_topic: PerTopic, run: Run, clusters: Clusters, brokers: ClusterClients, foresight: Foresight
    ) -> None:
        self._per_topic, self._run, self._clusters, self._foresight = per_topic, run, clusters, foresight
        self._brokers = brokers

    async def plan(self, declared: Declaration, recorded: Recorded) -> Plan:
        """Raises if any topic's change is refused. After no check, as in a refresh, it only compares."""
        new, old, held = Members(declared), Members(recorded.declared), records.unfold(recorded)
        judging = key_of(declared) in self._run.checked
        if not new.known:
            if judging:
                self._run.warn(declared, "topics is not known yet; `up` judges each topic once it is")
            unknown = Change(("topics",), None, declared.inputs["topics"], Risk.CAUTION, "It is not known yet.")
            return Plan(declared, {}, Diff(changes=[unknown]))
        if judging and held:
            await self._refuse_other_place(new, old, recorded)
        steps = {name: Step(member, held.get(name)) for name, member in new.all().items()}
        steps |= {name: Step(None, _reached_as(declared, each)) for name, each in held.items() if name not in steps}

        async def judged(_: str, step: Step) -> Step:
            if step.declared and step.recorded:
                return Step(step.declared, step.recorded, await self._diff(step.declared, step.recorded))
            if step.declared and judging:
                await self._admit(step.declared)
            return step

        outcomes = await crowd.for_each(self._run, declared, steps, judged)
        outcomes.raise_errors()
        steps = {name: outcomes.results[name] for name in steps}
        reapply = recorded.failure is not None or any(step.diff.reapply for step in steps.values() if step.diff)
        state_only = differences.settings_differ(declared, recorded.declared) or any(
            step.diff.state_only for step in steps.values() if step.diff
        )
        return Plan(declared, steps, Diff(changes=_changes(new, old, steps), reapply=reapply, state_only=state_only))

    async def judge_leaving(self, plan: Plan, heirs: Heirs, *, all_checked: bool) -> None:
        """Raises for a delete that would fail, unless the topic may still find an heir."""

        async def judge(_: str, leaving: Recorded) -> None:
            if self._run.journal:  # a report hears of every heir by the end
                return await self._per_topic.foresee_deletion(leaving)
            if heirs.exist_for(leaving):
                return None
            finding = await self._foresight.deletion(leaving)
            settled = (all_checked or heirs.are_listed) and not heirs.undecided(leaving)
            if finding.refusals and settled and not forgets_unreachable():
                raise Refused(f"it leaves the set, but {finding.refusals[0]}")
            if finding.risk is Risk.DATA_LOSS and not all_checked:
                unless = "" if settled else ", unless another resource takes it over"
                self._run.warn(leaving.declared, f"data-loss: it leaves the set, and is deleted{unless}")
            return None

        (await crowd.for_each(self._run, plan.declared, plan.leaving, judge)).raise_errors()

    async def _diff(self, declared: Declaration, recorded: Recorded) -> Diff:
        # Which paths are ignored for a topic depends on its entry, and that in state is as it was last seen.
        options = attrs.evolve(recorded.declared.options, ignore_changes=declared.options.ignore_changes)
        if options != recorded.declared.options:
            recorded = attrs.evolve(recorded, declared=attrs.evolve(recorded.declared, options=options))
        diff = await self._per_topic.diff(declared, recorded)
        if diff.replace_keys:
            await self._admit(declared)
            if self._run.journal:
                await self._per_topic.foresee_deletion(recorded)
            else:
                shown = declared.following(recorded.declared)
                what = "; ".join(data_guard.describe(shown, change) for change in diff.changes if change.replaces)
                self._run.warn(declared, f"data-loss: {what}, so it is replaced")
        return diff

    async def _admit(self, declared: Declaration) -> None:
        if failures := (await self._per_topic.check(declared, {})).failures:
            raise Refused("; ".join(crowd.unnamed(each.message, declared) for each in failures))

    async def _refuse_other_place(self, new: Members, old: Members, recorded: Recorded) -> None:
        declared = new.set
        try:
            if new.type is not old.type:
                raise Refused(
                    "a set cannot change between cluster_ref and brokers. Apply delete_on_remove=False, remove the "
                    "set, and declare a new one with adopt=True"
                )
            if new.type.kind is None and not holds_unknown(declared.inputs["brokers"]):
                access.refuse_other_cluster(declared, old.set)
                await self._confirm_brokers(new, old, recorded)
            elif new.type.kind and declared.cluster.known:
                with self._clusters.if_reachable(declared):
                    await self._clusters.chosen(declared.cluster).confirm(recorded.cluster)
        except TruingError as error:
            raise Refused(declared.following(old.set).scrub(f"{declared}: {error}")) from None

    async def _confirm_brokers(self, new: Members, old: Members, recorded: Recorded) -> None:
        """For the topics that join the set, which have no record of a cluster yet."""
        joining = new.entries.keys() - old.entries.keys()
        if joining and access.can_connect(newcomer := new.member(min(joining))):
            with contextlib.suppress(BrokerError):  # of which each topic's own check warns
                client = self._brokers.get(access.declared_access(newcomer))
                await identity.confirm(client, recorded)


def _reached_as(declared: Declaration, leaving: Recorded) -> Recorded:
    """A topic that leaves is reached as the others are, since the credentials in state may be out of date."""
    way_in = {key: declared.inputs[key] for key in ACCESS_KEYS if key in declared.inputs}
    if holds_unknown(way_in) or not declared.cluster.known:
        return leaving
    old = leaving.declared
    secrets = (*old.options.secrets, *(path for path in declared.options.secrets if path[0] in ACCESS_KEYS))
    current = attrs.evolve(
        old,
        inputs={key: value for key, value in old.inputs.items() if key not in ACCESS_KEYS} | way_in,
        options=attrs.evolve(old.options, secrets=tuple(dict.fromkeys(secrets))),
        cluster=declared.cluster,
    )
    return attrs.evolve(leaving, declared=current)


def _changes(new: Members, old: Members, steps: dict[str, Step]) -> list[Change]:
    """The topics' changes, each at the input that makes it. A topic may be replaced, but never its set."""
    found: dict[Path, Change] = {}
    for name, step in steps.items():
        entry: Path = ("topics", Verbatim(name))
        if step.recorded is None:
            found[entry] = Change(entry, None, new.entries[name], Risk.SAFE, "The topic joins the set.")
        elif step.declared is None:
            found[entry] = Change(entry, old.entries[name], None, Risk.DATA_LOSS, "The topic leaves the set.")
        for change in step.diff.changes if step.diff else ():
            sources = [source for each in (new, old) if (source := each.source_of(name, change.path))]
            path = max(sources, key=len, default=(*entry, *change.path))
            if path not in found or found[path].risk < change.risk:
                found[path] = attrs.evolve(change, path=path, replaces=False)
    return sorted(found.values(), key=lambda change: change.risk, reverse=True)
