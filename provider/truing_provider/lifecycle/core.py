"""The operations of a provider, for every resource type."""

import contextlib
from collections.abc import Iterator, Sequence

import attrs

from truing.brokers import ClusterClients
from truing.errors import TruingError
from truing.kinds.unknown import holds_unknown
from truing.kinds.validation import Problem, validate
from truing.kube import Json
from truing_provider.lifecycle import differences, import_ids
from truing_provider.lifecycle.backend import Backend
from truing_provider.lifecycle.brokers.topics import BrokerTopics
from truing_provider.lifecycle.checks import Checked, Failure, failure_of
from truing_provider.lifecycle.data_guard import Refused
from truing_provider.lifecycle.declaration import Declaration, Recorded
from truing_provider.lifecycle.differences import Diff
from truing_provider.lifecycle.kubernetes import addressing
from truing_provider.lifecycle.kubernetes.clusters import Clusters
from truing_provider.lifecycle.kubernetes.objects import Objects
from truing_provider.lifecycle.lookups import Lookups
from truing_provider.lifecycle.owner import new_token
from truing_provider.lifecycle.property_paths import covers
from truing_provider.lifecycle.reporting import wording
from truing_provider.lifecycle.reporting.findings import Finding
from truing_provider.lifecycle.reporting.foresight import Foresight
from truing_provider.lifecycle.reporting.journal import FINDINGS, Journal, within
from truing_provider.lifecycle.reporting.reporter import Reporter
from truing_provider.lifecycle.run import ResourceKey, Run, Tell, key_of
from truing_provider.lifecycle.sets.topic_sets import TopicSets


class Lifecycle:
    """One for each Pulumi command. Its errors and warnings name the resource, and hold no secret.

    With a journal, by default the environment's, it makes a report: refusals are noted there, and nothing is written.
    `engine` is the engine's address, by which the providers of one command know each other.
    """

    def __init__(
        self, warn: Tell, journal: Journal | None = None, *, progress: Tell | None = None, engine: str | None = None
    ) -> None:
        run = self._run = Run(warn, journal or Journal.from_environment(), progress, engine)
        clusters, brokers = self._clusters, self._brokers = Clusters(run), ClusterClients()
        self._objects, self._broker_topics = Objects(run, clusters, brokers), BrokerTopics(run, brokers)
        self._foresight = Foresight(run, clusters, brokers)
        self._sets = TopicSets(self, run, clusters, brokers, self._foresight)
        self._invalid: set[ResourceKey] = set()
        self.lookups = Lookups(clusters, brokers)

    async def check(self, declared: Declaration, old_inputs: Json) -> Checked:
        """Validates and completes the inputs. With no `old_inputs`, it also rehearses the create."""
        if key_of(declared) in self._invalid:
            return Checked(declared, [])
        if declared.program.problems and not declared.in_set:
            return self._reject(declared, [Failure("", problem) for problem in declared.program.problems])
        declared = declared.with_inputs({"name": declared.owner.name} | declared.inputs)
        try:
            with self._run.checking(declared), _naming(declared):
                for operation in ("create", "update", "delete"):
                    declared.options.timeout(operation)
                for message in [] if declared.in_set else declared.ignored_in_vain():
                    self._run.warn(declared, message)
                if _is_set(declared):
                    checked = await self._sets.check(declared, old_inputs)
                    return self._reject(checked.declared, checked.failures)
                problems: list[Problem] = []
                if declared.type.kind:
                    declared, problems = addressing.complete(self._clusters, declared, old_inputs)
                problems += validate(declared.type.spec, declared.spec)
                problems += validate(declared.type.settings, declared.settings)
                ignored = declared.ignored
                if old_inputs:
                    problems = [each for each in problems if not any(covers(path, each.path) for path in ignored)]
                    declared = declared.ignoring_changes_from(old_inputs)
                problems = problems or await self._reported(declared).admit(declared, is_new=not old_inputs)
        except TruingError as error:
            return self._reject(declared, [Failure("", str(error))])
        if not problems and not holds_unknown([declared.name, declared.namespace, declared.inputs.get("brokers")]):
            self._run.place(declared)
        return self._reject(declared, [failure_of(declared, problem) for problem in problems])

    async def diff(self, declared: Declaration, recorded: Recorded) -> Diff:
        """Raises `Refused` for a change that would destroy data by surprise."""
        if key_of(declared) in self._invalid:
            return Diff(changes=[], reapply=True)
        if _is_set(declared):
            try:
                return await self._sets.diff(declared, recorded)
            except Refused as error:
                if self._reject(declared, [Failure("", str(error))]).failures:
                    raise
                return Diff(changes=[], reapply=True)
        with _naming(declared := declared.following(recorded.declared)):
            declared, diff = _from_state(declared, recorded)
            # The engine also diffs to describe what a refresh found. Nothing is being planned then.
            if key_of(declared) not in self._run.checked:
                return diff
            return await self._reported(declared).review(declared, recorded, diff)

    async def rehearse_update(self, declared: Declaration) -> None:
        """For a front that is told of an update at preview: raises for what its diff was too early to judge."""
        if _is_set(declared):
            await self._sets.rehearse_update(declared)

    async def create(self, declared: Declaration, token: str | None = None) -> Recorded:
        """A failure after the first write is returned in the result, so that the thing still reaches state."""
        self._begin_writing(declared)
        if _is_set(declared):
            return await self._sets.create(declared)
        with _naming(declared):
            return _failure_named(declared, await self._backend(declared).create(declared, token or new_token()))

    async def update(self, declared: Declaration, recorded: Recorded) -> Recorded:
        """Fails as `create` does."""
        self._begin_writing(declared)
        if _is_set(declared):
            return await self._sets.update(declared, recorded)
        with _naming(declared := declared.following(recorded.declared)):
            declared, diff = _from_state(declared, recorded)
            return _failure_named(declared, await self._backend(declared).update(declared, recorded, diff))

    async def read(self, recorded: Recorded) -> Recorded | None:
        """The resource as it is live, or None if it is definitely gone."""
        if _is_set(recorded.declared):
            return await self._sets.read(recorded)
        with _naming(recorded.declared):
            return await self._reported(recorded.declared).read(recorded)

    async def discover(self, declared: Declaration, id_: str) -> Recorded | None:
        """What exists under this ID, for an import or a `get`. `declared` need only say how to get there."""
        with _naming(declared):
            return await self._backend(declared).discover(import_ids.addressed(declared, id_))

    async def permit_import(self, declared: Declaration) -> None:
        with _naming(declared):
            await self._backend(declared).permit_import(declared)

    async def delete(self, recorded: Recorded) -> None:
        self._begin_writing(recorded.declared)
        if _is_set(recorded.declared):
            return await self._sets.delete(recorded)
        with _naming(recorded.declared):
            return await self._backend(recorded.declared).delete(recorded)

    async def foresee_deletion(self, recorded: Recorded, *, replacing: bool = False) -> None:
        """Notes in the report what `delete` would do. `replacing`: a diff has allowed the resource's replacement."""
        if _is_set(recorded.declared):
            await self._sets.foresee_deletion(recorded)
            return
        if replacing:
            self._run.replacing.add(key_of(recorded.declared))
        with _naming(recorded.declared):
            if journal := self._run.journal:
                journal.note(recorded.declared, await self._foresight.deletion(recorded))

    def cancel(self) -> None:
        """Ends every wait, and lets no further write begin. What is written by then still reaches state."""
        self._run.cancel()

    async def close(self) -> None:
        self._run.other_providers.close()
        await self._clusters.close()
        await self._brokers.close()

    def _reject(self, declared: Declaration, failures: Sequence[Failure]) -> Checked:
        """The outcome of a check with these failures. A report notes them, since the engine would stop at the first."""
        if self._run.journal is None or not failures:
            return Checked(declared, list(failures))
        self._invalid.add(key_of(declared))
        refusals = wording.of_refusal(declared, [failure.message for failure in failures])
        self._run.journal.note(declared, Finding(refusals=refusals))
        return Checked(declared, [])

    def _begin_writing(self, declared: Declaration) -> None:
        """A report lets refused changes pass, so nothing at all may be written while one is being made."""
        if self._run.journal:
            raise TruingError(
                f"{declared}: {FINDINGS} is set, which is only for `truing preview`, so nothing is written. Unset it"
            )

    def _backend(self, declared: Declaration) -> Backend:
        return self._broker_topics if declared.type.kind is None else self._objects

    def _reported(self, declared: Declaration) -> Backend | Reporter:
        backend, journal = self._backend(declared), self._run.journal
        return Reporter(backend, self._run, journal, self._foresight) if journal else backend


def _is_set(declared: Declaration) -> bool:
    return declared.type.name == "TopicSet"


def _from_state(declared: Declaration, recorded: Recorded) -> tuple[Declaration, Diff]:
    old = recorded.declared
    declared = declared.ignoring_changes_from(old.inputs)
    changes = differences.between(old.inputs, declared)
    state_only = differences.settings_differ(declared, old)
    return declared, Diff(changes=changes, reapply=recorded.failure is not None, state_only=state_only)


def _failure_named(declared: Declaration, recorded: Recorded) -> Recorded:
    if (failure := recorded.failure) is None:
        return recorded
    if not declared.in_set:
        failure = f"{declared}: {failure}. It stays in the stack, and the next `pulumi up` tries again"
    return attrs.evolve(recorded, failure=declared.scrub(failure))


@contextlib.contextmanager
def _naming(declared: Declaration) -> Iterator[None]:
    try:
        with within(declared):
            yield
    except TruingError as error:
        message = declared.scrub(f"{declared}: {error}")
        raise (Refused if isinstance(error, Refused) else TruingError)(message) from None
