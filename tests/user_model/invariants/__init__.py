"""What must hold after every step. These are pure functions of a `Step`, and each yields what it finds amiss."""

from tests.user_model.invariants.green import green_means_true, legal_is_green
from tests.user_model.invariants.loss import nothing_is_lost
from tests.user_model.invariants.report import up_does_what_was_listed


def violations(step):
    per_topic = {"loss": nothing_is_lost, "report": up_does_what_was_listed, "green": green_means_true}
    found = [
        f"{invariant}: {name} {text}"
        for invariant, check in per_topic.items()
        for name in step.histories
        for text in check(step, name)
    ]
    return found + [f"legal: {text}" for text in legal_is_green(step)]
