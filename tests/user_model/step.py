"""One run of Pulumi, with all that the oracle may know of it."""

from collections.abc import Mapping

import attrs

from pulumi_truing.automation import Plan
from tests.user_model.history import History, is_missing
from tests.user_model.live import Live
from tests.user_model.program import Program
from tests.user_model.way import DESTROY, Way

GREEN, REFUSED, FAILED, INTERRUPTED = "green", "stopped at the report", "failed", "interrupted"


@attrs.frozen
class Outcome:
    ending: str
    report: Plan | None = None
    """Its entries have the model's names for their topics."""
    output: str = ""

    @property
    def is_green(self):
        return self.ending == GREEN

    @property
    def stopped_at_report(self):
        return self.ending == REFUSED

    def entries(self, name):
        return [each for each in self.report.entries if each.name == name] if self.report else []


@attrs.frozen(kw_only=True)
class Situation:
    """What is known before the run. Both mappings have every topic that the sequence can name."""

    program: Program
    way: Way
    histories: Mapping[str, History]
    before: Mapping[str, Live]

    def declaring(self, name):
        return [] if self.way.command == DESTROY else self.program.declaring(name)

    def successor_of(self, resource):
        return None if self.way.command == DESTROY else self.program.successor_of(resource)

    def is_blind_to(self, name):
        return self.histories[name].unseen_change and not self.way.refreshes

    def ignored_fields(self, declaration):
        """Those of `ignore_changes` that certainly hold, since the resource has the topic already."""
        history = self.histories[declaration.name]
        holds = history.is_continued_by(declaration) and not self.way.renews(declaration.resource)
        holds = holds and not is_missing(history, self.before[declaration.name]) and not history.made_anew
        return declaration.resource.ignore_changes if holds else ()


@attrs.frozen(kw_only=True)
class Step(Situation):
    outcome: Outcome
    at_exit: Mapping[str, Live]
    after: Mapping[str, Live]
    """Once the operator has nothing left to do."""
    written_after_report: tuple[str, ...] = ()
    """The topics that got messages between the report and the run that applies it."""
