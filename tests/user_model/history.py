"""What the user can know of a stack from the runs so far, without opening its state."""

import attrs

from tests.user_model.live import is_created, is_deleted
from tests.user_model.program import OBJECT, Declaration
from tests.user_model.way import DESTROY, REFRESH


@attrs.frozen(kw_only=True)
class History:
    """One topic's. A run that fails part-way may or may not have reached it, so there can be several possibilities."""

    applied: tuple[Declaration, ...] = ()
    """The declarations that the stack may hold."""
    maybe_unheld: bool = True
    adopted: bool | None = False
    """None where it cannot be told."""
    unseen_change: bool = False
    """Someone changed it, and no refresh has shown that to the stack."""
    made_anew: bool = False
    """Someone deleted it and created another under its name, on a broker that tells the two apart."""

    @property
    def is_foreign(self):
        return not self.applied or self.made_anew

    def is_continued_by(self, declaration):
        """Whether the stack holds the topic for certain, and in this very resource."""
        return not self.maybe_unheld and all(declaration.resource.continues(each.resource) for each in self.applied)


def history_after(step, name):
    history, way, before, after = step.histories[name], step.way, step.before[name], step.after[name]
    if step.outcome.stopped_at_report:
        return history
    declared = tuple(step.declaring(name))
    involved = [each.resource for each in (*declared, *history.applied)]
    is_whole = step.outcome.is_green and all(map(way.reaches, involved))
    if way.refreshes and history.unseen_change:
        maybe_unheld = history.maybe_unheld or history.made_anew or is_missing(history, before)
        history = attrs.evolve(history, maybe_unheld=maybe_unheld, unseen_change=not is_whole)
    if way.command == REFRESH or not any(map(way.reaches, involved)):
        return history
    if is_whole and (way.command == DESTROY or not declared):
        return History()
    history = attrs.evolve(history, adopted=_adopted(history, declared, is_whole, step, before, after))
    if history.made_anew and (is_created(before, after) or any(each.topic.adopt for each in declared)):
        # A refresh may have dropped the old one from the stack, after which `adopt` counts again.
        history = attrs.evolve(history, made_anew=False, maybe_unheld=True, adopted=None)
        is_whole = is_whole and not history.unseen_change
    if is_whole:
        return attrs.evolve(history, applied=declared, maybe_unheld=history.made_anew and history.maybe_unheld)
    applied = (*history.applied, *(each for each in declared if each not in history.applied))
    stays = len(declared) == 1 and history.is_continued_by(declared[0]) and not way.renews(declared[0].resource)
    return attrs.evolve(history, applied=applied, maybe_unheld=not stays or is_deleted(before, after))


def is_missing(history, live):
    """Whether something that the stack may hold is gone."""
    return not live.topic or (not live.object and any(each.resource.place == OBJECT for each in history.applied))


def _adopted(history, declared, is_whole, step, before, after):
    if not after.topic or is_created(before, after):
        return False if is_whole else None
    if not any(each.topic.adopt for each in declared):
        return history.adopted
    if not history.applied:
        # A retained object may still carry this stack's mark.
        return True if is_whole and not before.object else None
    stays = all(history.is_continued_by(each) and not step.way.renews(each.resource) for each in declared)
    return history.adopted if stays else history.adopted or None
