"""The operations of a TopicSet."""

import attrs

from truing.brokers import ClusterClients
from truing.errors import TruingError
from truing.kinds.unknown import holds_unknown
from truing.kube import Json
from truing_provider.lifecycle import data_guard
from truing_provider.lifecycle.checks import Checked, Failure, failure_of
from truing_provider.lifecycle.data_guard import Refused
from truing_provider.lifecycle.declaration import Declaration, Recorded
from truing_provider.lifecycle.differences import Diff
from truing_provider.lifecycle.kubernetes import addressing
from truing_provider.lifecycle.kubernetes.clusters import Clusters
from truing_provider.lifecycle.owner import new_token
from truing_provider.lifecycle.program import Program
from truing_provider.lifecycle.reporting.foresight import Foresight
from truing_provider.lifecycle.run import ResourceKey, Run, key_of
from truing_provider.lifecycle.sets import crowd, records, summary
from truing_provider.lifecycle.sets.heirs import Heirs
from truing_provider.lifecycle.sets.members import Members, problems_of
from truing_provider.lifecycle.sets.planning import PerTopic, Plan, Planner, Step


class TopicSets:
    def __init__(
        self, per_topic: PerTopic, run: Run, clusters: Clusters, brokers: ClusterClients, foresight: Foresight
    ) -> None:
        self._per_topic, self._run, self._clusters = per_topic, run, clusters
        self._planner = Planner(per_topic, run, clusters, brokers, foresight)
        self._programs: dict[ResourceKey, Program] = {}  # only a check is told
        self._plans: dict[ResourceKey, Plan] = {}  # from a diff, for the update that follows it

    async def check(self, declared: Declaration, old_inputs: Json) -> Checked:
        self._programs[key_of(declared)] = declared.program
        declared = self._complete(declared, old_inputs)
        if problems := problems_of(declared):
            return Checked(declared, [failure_of(declared, problem) for problem in problems])
        members, earlier = Members(declared), Members(declared.with_inputs(old_inputs))

        async def check_topic(name: str, member: Declaration) -> list[Failure]:
            # Which topics a set holds is in its state. So where there is one, the diff admits those that are new.
            known = earlier.member(name).inputs if name in earlier.entries else member.inputs
            return (await self._per_topic.check(member, known if old_inputs else {})).failures

        with crowd.speaking_for(self._run, declared):
            failures = (await crowd.for_each(self._run, declared, members.all(), check_topic)).results
        told = [(name, crowd.unnamed(each.message, declared)) for name in failures for each in failures[name]]
        if members.known and not holds_unknown([declared.namespace, declared.inputs.get("brokers")]):
            self._run.place(declared)
        return Checked(declared, [Failure("topics", line) for line in summary.lines(declared, told)])

    async def diff(self, declared: Declaration, recorded: Recorded) -> Diff:
        with crowd.speaking_for(self._run, declared):
            plan = await self._plan(declared, recorded)
            if key_of(declared) in self._run.checked:
                await self._planner.judge_leaving(plan, self._heirs(declared), all_checked=False)
                if plan.diff.any:
                    self._plans[key_of(declared)] = plan
        return plan.diff

    async def rehearse_update(self, declared: Declaration) -> None:
        """Unlike a diff, this holds up no other resource's check, so it can wait to hear of heirs."""
        plan, heirs = self._plans.pop(key_of(declared), None), self._heirs(declared)
        if plan and plan.leaving and not heirs.are_listed and not self._run.journal:
            await self._run.until_checks_end()
            with crowd.speaking_for(self._run, declared):
                await self._planner.judge_leaving(plan, heirs, all_checked=True)

    async def create(self, declared: Declaration) -> Recorded:
        steps = {name: Step(member, None) for name, member in Members(declared).all().items()}
        recorded = await self._apply(declared, steps, new_token())
        if recorded.failure and not recorded.declared.inputs["topics"]:
            raise TruingError(recorded.failure)
        return recorded

    async def update(self, declared: Declaration, recorded: Recorded) -> Recorded:
        plan = self._plans.pop(key_of(declared), None)
        if plan is None or (plan.declared.inputs, plan.declared.options) != (declared.inputs, declared.options):
            with crowd.speaking_for(self._run, declared):
                plan = await self._plan(declared, recorded)
        return await self._apply(declared, plan.steps, recorded.token or new_token())

    async def read(self, recorded: Recorded) -> Recorded | None:
        declared, held = recorded.declared, records.unfold(recorded)
        with crowd.speaking_for(self._run, declared):
            outcomes = await crowd.for_each(self._run, declared, held, lambda _, each: self._per_topic.read(each))
        outcomes.raise_errors()
        seen = {name: member for name in held if (member := outcomes.results[name])}
        if held and not seen:
            return None
        failed = {name: member.failure for name, member in seen.items() if member.failure}
        failed_count = max(len(failed), (recorded.status or {}).get("failedCount", 0))
        failure = recorded.failure or "\n".join(summary.lines(declared, failed.items())) or None
        folded = records.fold(declared, seen, token=recorded.token, failed_count=failed_count)
        return attrs.evolve(folded, failure=failure)

    async def delete(self, recorded: Recorded) -> None:
        """The topics that may go do. Those that are gone are no obstacle to the next attempt."""
        declared, held = recorded.declared, records.unfold(recorded)
        with crowd.speaking_for(self._run, declared):
            outcomes = await crowd.for_each(
                self._run, declared, held, lambda _, each: self._per_topic.delete(each), doing="deleting"
            )
        outcomes.raise_errors()

    async def foresee_deletion(self, recorded: Recorded) -> None:
        declared, held = recorded.declared, records.unfold(recorded)
        with crowd.speaking_for(self._run, declared):
            foreseen = crowd.for_each(self._run, declared, held, lambda _, each: self._per_topic.foresee_deletion(each))
            (await foreseen).raise_errors()

    def _complete(self, declared: Declaration, old_inputs: Json) -> Declaration:
        inputs = dict(declared.inputs)
        if "clusterRef" in inputs and "brokers" not in inputs:
            any_topic, _ = addressing.complete(self._clusters, Members(declared).member(""), old_inputs)
            inputs |= {key: any_topic.inputs[key] for key in ("namespace", "clusterRef")}
        return addressing.with_completed(declared, inputs)

    async def _plan(self, declared: Declaration, recorded: Recorded) -> Plan:
        program = self._programs.get(key_of(declared), declared.program)
        return await self._planner.plan(attrs.evolve(declared, program=program), recorded)

    def _heirs(self, declared: Declaration) -> Heirs:
        return Heirs(self._run, self._programs.get(key_of(declared), declared.program))

    async def _apply(self, declared: Declaration, steps: dict[str, Step], token: str) -> Recorded:
        held = {name: step.recorded for name, step in steps.items() if step.recorded}
        heirs = self._heirs(declared)

        async def take(name: str, step: Step) -> None:
            wanted, old, diff = step.declared, step.recorded, step.diff
            if old and wanted and diff and not diff.replace_keys:
                same = attrs.evolve(old, declared=wanted.ignoring_changes_from(old.declared.inputs))
                held[name] = await self._per_topic.update(wanted, old) if diff.any else same
                return
            if old:
                # The engine retains a whole resource, but knows nothing of a set's topics.
                if not old.declared.options.retain_on_delete:
                    await (self._per_topic.delete(old) if wanted else self._let_go(old, heirs))
                del held[name]
            if wanted:
                held[name] = await self._per_topic.create(wanted, token)

        with crowd.speaking_for(self._run, declared):
            errors = (await crowd.for_each(self._run, declared, steps, take, doing="applying")).errors
        for name, error in errors.items():
            # Where no input tells the next run that this is left to do, as for a new mark, a failure must.
            if name in held and (diff := steps[name].diff) and not diff.changes:
                held[name] = attrs.evolve(held[name], failure=error)
        failed = {name: member.failure for name, member in held.items() if member.failure} | errors
        recorded = records.fold(declared, held, token=token, failed_count=len(failed))
        if not failed:
            return recorded
        headline = (
            f"{declared}: {len(failed):,} of {len(steps):,} topics failed. The others are kept, and the next "
            "`pulumi up` finishes the rest"
        )
        return attrs.evolve(recorded, failure="\n".join([headline, *summary.lines(declared, failed.items())]))

    async def _let_go(self, leaving: Recorded, heirs: Heirs) -> None:
        declared = leaving.declared
        await self._run.until_checks_end()
        if heirs.exist_for(leaving):
            return
        if (other := heirs.undecided(leaving)) and not data_guard.is_named_for_loss(declared):
            raise Refused(
                declared.scrub(
                    f"it was not deleted, for {other} may be about to take it over, under a name that is not known "
                    f"yet. To move it, give that name as plain text; to delete it, run again with "
                    f"{data_guard.ALLOW_DATA_LOSS}={declared.name}"
                )
            )
        await self._per_topic.delete(leaving)
