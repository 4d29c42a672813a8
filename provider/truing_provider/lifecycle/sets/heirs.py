"""Whether a topic that leaves a set goes to another resource.

The engine deletes resources last, when every heir has taken over. A set deletes within its update, when the heir may
not even have been checked. So it also goes by what the SDK read in the program.
"""

from truing.errors import TruingError
from truing_provider.lifecycle.brokers import access
from truing_provider.lifecycle.brokers.identity import places_of
from truing_provider.lifecycle.declaration import Declaration, Recorded
from truing_provider.lifecycle.kubernetes.cluster import place_of
from truing_provider.lifecycle.program import DeclaredTopics, Program
from truing_provider.lifecycle.run import Run


class Heirs:
    def __init__(self, run: Run, program: Program) -> None:
        self._run = run
        self.are_listed = program.others is not None
        self._unnamed = [other for other in program.others or () if other.names is None]
        self._by_name: dict[str, list[DeclaredTopics]] = {}
        for other in program.others or ():
            for name in other.names or ():
                self._by_name.setdefault(name, []).append(other)

    def exist_for(self, leaving: Recorded) -> bool:
        declared = leaving.declared
        places = [place_of(leaving.cluster or {}, declared)] if declared.type.kind else places_of(leaving)
        return self._run.claimant(places) is not None or any(
            self._may_claim(other, declared) for other in self._by_name.get(declared.name, ())
        )

    def undecided(self, leaving: Recorded) -> str | None:
        """A resource that may yet turn out to be the heir, since its topics' names are outputs."""
        return next((other.subject for other in self._unnamed if self._may_claim(other, leaving.declared)), None)

    def _may_claim(self, other: DeclaredTopics, leaving: Declaration) -> bool:
        # Once it is checked, its claims tell more than the program's text did.
        if other.position in self._run.placed or other.type != leaving.type.name:
            return False
        if other.place is None:
            return True
        if leaving.type.kind:
            return other.place == [leaving.namespace]
        try:
            return access.may_be_one_cluster(other.place, leaving.inputs["brokers"])
        except TruingError:
            return True  # its own check will say what is wrong, and the topic is to outlive that
