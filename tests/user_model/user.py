"""Draws what a user does next: the edits, and the way of applying them."""

import attrs

from tests.user_model import edits
from tests.user_model.objections import LOSSY_DELETE, objections
from tests.user_model.program import DYNAMIC, NATIVE, Program
from tests.user_model.step import Situation
from tests.user_model.way import APPROVED_UP, BLIND_UP, DESTROY, PULUMI_UP, REFRESH, TRUING_UP, Interruption, Way

# How often each is drawn, and its cost in runs of `pulumi up --skip-preview`.
_COMMANDS = {TRUING_UP: (10, 2.3), APPROVED_UP: (3, 3.6), PULUMI_UP: (1.5, 2), BLIND_UP: (6, 1), REFRESH: (1, 0.6)}
_DESTROY_COST = 0.6
_FIRST_EDITS = [edits.add] * 11 + [edits.adopt] * 2 + [edits.switch_protection] * 2 + [edits.switch_ignore_changes]
_EDITS_PER_STEP = 7


@attrs.frozen
class Intent:
    program: Program
    way: Way
    edits: list[tuple[str, str]]
    """The kind of each, and what was done."""
    cost: float


class User:
    """Makes many edits at once, since each run of Pulumi is dear.

    One refusal stops a whole run, so most runs get only edits to which there is no objection. The others get one or two
    hazards on top, which the user takes back afterwards unless the run was green.
    """

    def __init__(self, dice):
        self._dice = dice
        self._draft = edits.Draft(Program(), {}, dice, dice.choice((DYNAMIC, NATIVE)))
        self._attempted = None

    def begin(self, histories, live):
        way, made = Way(BLIND_UP), []
        self._draft = attrs.evolve(self._draft, live=live)
        for edit in _FIRST_EDITS:
            made += self._try([edit], way, histories, hazardous=False)
        return Intent(self._draft.program, way, made, 1)

    def go_on(self, histories, live, *, was_green, budget):
        dice, made = self._dice, []
        program = self._attempted if was_green and self._attempted else self._draft.program
        if self._attempted and not was_green:
            made.append(("take back", "take back the hazards"))
        self._draft, self._attempted = attrs.evolve(self._draft, program=_with_values_known(program), live=live), None
        if budget <= 1 and dice.random() < 0.4:
            return Intent(self._draft.program, self._with_variable(Way(DESTROY), histories), made, _DESTROY_COST)
        affordable = {command: weight for command, (weight, cost) in _COMMANDS.items() if cost <= max(budget, 1) + 0.3}
        [command] = dice.choices(list(affordable), list(affordable.values()))
        if command == REFRESH:
            return Intent(self._draft.program, Way(REFRESH, refreshes=True), made, _COMMANDS[REFRESH][1])
        way = Way(command, refreshes=dice.random() < (0.85 if command in (TRUING_UP, APPROVED_UP) else 0.35))
        way = self._with_variable(way, histories)
        made += self._give_way(way, histories)
        for _ in range(_EDITS_PER_STEP):
            made += self._try(edits.WEIGHTS, way, histories, hazardous=False)
        agreeable = self._draft
        if dice.random() < (0.35 if way.reports else 0.5):
            for _ in range(dice.choice((1, 1, 2))):
                kinds = [edits.break_program] if dice.random() < 0.25 else edits.WEIGHTS
                made += [(kind, f"{text} [hazard]") for kind, text in self._try(kinds, way, histories, hazardous=True)]
            self._attempted = self._draft.program
        program, self._draft = self._draft.program, agreeable
        return Intent(program, self._with_flags(way, program, histories), made, _COMMANDS[command][1])

    def _try(self, kinds, way, histories, *, hazardous):
        """Makes one edit that adds an objection if `hazardous`, and otherwise none."""
        standing = self._objections(self._draft.program, way, histories)
        [edit] = self._dice.choices(list(kinds), [edits.WEIGHTS.get(each, 1) for each in kinds])
        for attempt in range(1, 41):
            if edited := edit(self._draft):
                program, text = edited
                if bool(self._objections(program, way, histories) - standing) == hazardous:
                    self._draft = attrs.evolve(self._draft, program=program)
                    return [(edit.__name__.replace("_", " "), text)]
            if attempt % 8 == 0:
                [edit] = self._dice.choices(list(kinds), [edits.WEIGHTS.get(each, 1) for each in kinds])
        return []

    def _give_way(self, way, histories):
        """Follows most of the advice that an earlier failure, or someone else's change, calls for."""
        made = []
        for objection in sorted(self._objections(self._draft.program, way, histories)):
            if self._dice.random() < 0.75 and (edited := edits.follow_advice(self._draft, objection)):
                self._draft = attrs.evolve(self._draft, program=edited[0])
                made.append(("follow advice", edited[1]))
        return made

    def _with_variable(self, way, histories):
        """Most often it names the topics whose deletion stands in the way, and now and then some others."""
        found = self._objections(self._draft.program, way, histories)
        guarded = sorted(each.topic for each in found if each.reason == LOSSY_DELETE)
        held = [name for name, history in histories.items() if history.applied]
        named = [name for name in guarded if self._dice.random() < 0.9] if self._dice.random() < 0.75 else []
        if self._dice.random() < 0.12:
            named += self._dice.sample(held, len(held) // 3)
        return attrs.evolve(way, allowed_by_variable=tuple(sorted(set(named))))

    def _with_flags(self, way, program, histories):
        dice, applied = self._dice, [each for history in histories.values() for each in history.applied]
        # Pulumi rejects the URN of a resource that it does not know, so only those of the stack are named.
        certain = [each.resource for each in applied if not histories[each.name].maybe_unheld]
        lasting = [
            each
            for each in program.resources
            if any(each.continues(old) and each.front == old.front for old in certain)
        ]
        luck = dice.random()
        if lasting and luck < 0.1:
            return attrs.evolve(way, targets=tuple(dice.sample(lasting, (len(lasting) + 1) // 2)))
        if lasting and luck < 0.2:
            return attrs.evolve(way, replaces=dice.choice(lasting))
        if way.command == BLIND_UP and luck < 0.45:
            return attrs.evolve(way, interruption=Interruption(dice.choice(("SIGINT", "SIGKILL")), dice.randint(1, 8)))
        return attrs.evolve(way, continues_on_error=way.command == BLIND_UP and luck < 0.65)

    def _objections(self, program, way, histories):
        return objections(Situation(program=program, way=way, histories=histories, before=self._draft.live))


def _with_values_known(program):
    """An output is unknown only until the resource that gives it has been made."""
    for name in [each.name for each in program.declarations if each.topic.retention_is_unknown]:
        program = program.changing_topic(program.declaring(name)[0], retention_is_unknown=False)
    return program
