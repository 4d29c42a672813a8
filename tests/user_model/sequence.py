"""Plays one seed: others act, the user edits and runs Pulumi, and the oracle judges."""

import collections
import random
import textwrap
import traceback

from pulumi_truing import report
from tests.user_model.edits import NAMES
from tests.user_model.history import History, history_after
from tests.user_model.invariants import violations
from tests.user_model.live import is_deleted
from tests.user_model.objections import objections
from tests.user_model.others import Others
from tests.user_model.source import source_of
from tests.user_model.stack import Stack
from tests.user_model.step import Step
from tests.user_model.user import User
from tests.user_model.way import DESTROY, TRUING_UP
from tests.user_model.world import World

RUNS = 5
"""About how often a sequence starts Pulumi's engine, which is nearly all of its cost."""


class Sequence:
    def __init__(self, seed, runs=RUNS):
        self.seed, self._runs = seed, runs
        self.violations = []
        self.counts = collections.Counter()
        self._story, self._evidence = [], ""
        self._histories = dict.fromkeys(NAMES, History())
        # Each has dice of its own, so that the timing of an interruption changes as little as it can of what follows.
        self._user, self._dice = User(random.Random(f"{seed} user")), random.Random(f"{seed} others")

    def play(self, servers):
        try:
            with World(servers.sandbox, servers.kafka_addresses) as world:
                self._world, self._others = world, Others(world, self._dice)
                self._play(Stack(servers.empty_stack, world.site))
        except AssertionError as error:
            self.violations.append(str(error))
        except Exception:  # one seed must not end a long run
            self.violations.append(f"crash: {traceback.format_exc()}")
        return self

    @property
    def story(self):
        return "\n".join(self._story)

    @property
    def failure(self):
        replay = f"python -m tests.user_model --seeds {self.seed}" + f" --runs {self._runs}" * (self._runs != RUNS)
        lines = [f"Seed {self.seed} failed.", self.story, self._evidence, *self.violations, f"Replay it with: {replay}"]
        return "\n".join(lines)

    def _play(self, stack):
        self._tell("others", *self._others.create_topics())
        live = self._produce(self._world.observe(), 0.5)
        intent, budget = self._user.begin(self._histories, live), self._runs
        while True:
            step = self._take(stack, intent, live)
            budget -= intent.cost
            if self.violations or budget < 0.6 or intent.way.command == DESTROY:
                return
            self._histories = {name: history_after(step, name) for name in NAMES}
            live = self._produce(self._meddle(step.after), 0.45)
            intent = self._user.go_on(self._histories, live, was_green=step.outcome.is_green, budget=budget)

    def _meddle(self, live):
        for _ in range(self._dice.choice((0, 0, 1, 2, 3))):
            if meddled := self._others.meddle(self._histories, live):
                act, name, self._histories[name] = meddled
                self._tell("others", *act)
                live = self._world.at_rest()
        return live

    def _produce(self, live, share):
        act, self._last_written = self._others.produce(live, share)
        self._tell("others", *act)
        return self._world.observe()

    def _take(self, stack, intent, live):
        for edit in intent.edits:
            self._tell("edit", *edit)
        way, self._last_written = intent.way, ()
        self._tell("run", way.command, str(way))
        races = way.command == TRUING_UP and self._dice.random() < 0.25

        def after_report():
            nonlocal live
            if races:
                live = self._produce(live, 0.5)

        outcome = stack.run(intent.program, way, after_report)
        at_exit = self._world.observe()
        step = Step(
            program=intent.program,
            way=way,
            histories=self._histories,
            before=live,
            outcome=outcome,
            at_exit=at_exit,
            after=self._world.at_rest(at_exit),
            written_after_report=self._last_written,
        )
        self._judge(step)
        return step

    def _judge(self, step):
        found, outcome = sorted(objections(step)), step.outcome
        doubts = "; ".join(f"{each.topic} {each.reason}".strip() for each in found)
        self._story.append(f"        {outcome.ending}, with {f'objections: {doubts}' if found else 'no objection'}")
        self.counts["ending", f"{outcome.ending}, {'open to objection' if found else 'plainly legal'}"] += 1
        self.counts.update(("flag", each) for each in step.way.features)
        self.counts.update(("objection", each) for each in {each.reason for each in found})
        for name in NAMES:
            before, after = step.before[name], step.after[name]
            if is_deleted(before, after):
                self.counts["effect", f"topic deleted {'with' if before.topic.messages else 'without'} messages"] += 1
            elif before.topic and before.topic.kept() - after.topic.kept():
                self.counts["effect", "messages given up by a setting"] += 1
        if found := violations(step):
            self.violations += found
            program = source_of(step.program, self._world.site).rpartition("\n\n\n")[2]
            parts = [program, report.text(outcome.report) if outcome.report else "", outcome.output]
            self._evidence = textwrap.indent("\n".join(filter(None, parts)), "  | ")

    def _tell(self, who, kind, text):
        self.counts[who, kind] += 1
        self._story.append(f"{who:>7} {text}")
