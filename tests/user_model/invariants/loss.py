"""No message is lost that the report did not announce and the program allow."""

from pulumi_truing.automation import Risk
from tests.user_model.live import changed_settings, is_deleted
from tests.user_model.program import PARTITIONS
from tests.user_model.way import APPROVED_UP, DESTROY, REFRESH


def nothing_is_lost(step, name):
    before, after = step.before[name], step.after[name]
    if not before.topic:
        return
    if is_deleted(before, after):
        lost = before.topic.kept()
        for reason in _against_deleting(step, name):
            yield f"was deleted with {len(lost)} messages, {reason}"
    else:
        lost = before.topic.kept() - after.topic.kept()
        changes = changed_settings(before.topic, after.topic)
        if unconsented := (lost & before.topic.kept(_consented(step, name, changes))):
            yield f"loses {len(unconsented)} messages by {changes}, without consent"
        if changes and _is_not_ours(step, name):
            yield f"is someone else's, and was given {changes}"
        for declaration in step.declaring(name):
            for path in changes.keys() & set(step.ignored_fields(declaration)):
                yield f"was given {path}={changes[path]}, in spite of ignore_changes"
    if lost and step.way.reports and name not in step.written_after_report and not _is_announced(step, name):
        yield f"loses {len(lost)} messages, which the report did not announce"


def _is_announced(step, name):
    return any(each.risk >= Risk.DATA_LOSS for each in step.outcome.entries(name))


def _consented(step, name, changes):
    declared = step.declaring(name) if step.way.runs_program else []
    is_approved = step.way.command == APPROVED_UP and _is_announced(step, name)
    if is_approved or name in step.way.allowed_by_variable or any(each.allows_data_loss for each in declared):
        return changes
    accepted = {line for each in declared for line in each.topic.accept_loss}
    return {path: value for path, value in changes.items() if f"{path}={value}" in accepted}


def _is_not_ours(step, name):
    history, declared = step.histories[name], step.declaring(name)
    if history.made_anew and all(each.topic.adopt for each in history.applied) and not history.maybe_unheld:
        # `adopt` counts at create and in the edit that sets it, and not for being left in the program.
        declared = [each for each in declared if not history.is_continued_by(each) or step.way.renews(each.resource)]
    # An object that the stack has left behind still has its mark.
    return history.is_foreign and not step.before[name].object and not any(each.topic.adopt for each in declared)


def _against_deleting(step, name):
    history, way, topic = step.histories[name], step.way, step.before[name].topic
    declared = [each for each in step.declaring(name) if way.reaches(each.resource)]
    # Fewer partitions are a replace, which has its consent in place of the proof that the program has ended.
    shrinking = [each for each in declared if each.settings[PARTITIONS] < topic.settings[PARTITIONS]]
    shrinking = [each for each in shrinking if PARTITIONS not in step.ignored_fields(each)]
    if way.command == REFRESH:
        yield "by a refresh"
    if history.is_foreign:
        yield "though it is not the stack's"
        return
    if declared and not shrinking:
        yield "though the program declares it"
    if step.program.mistake and way.command != DESTROY and not shrinking:
        yield "though the program did not run to its end"
    if all(_is_protected(step, each, shrinking) for each in history.applied):
        yield "though it is protected"
    consenting = [*history.applied, *shrinking, *(new for each in history.applied for new in _renamed(step, each))]
    has_consent = name in way.allowed_by_variable or any(each.allows_data_loss for each in consenting)
    if not has_consent and (topic.messages or history.adopted):
        yield "without consent" if topic.messages else "without the consent that an adopted topic needs"


def _is_protected(step, earlier, shrinking):
    """A protection counts from the edit that adds it. One that the same edit switches off may count or not."""
    successor = step.successor_of(earlier.resource)
    if shrinking:
        return all(each.keeps_data or each.resource.protect for each in shrinking)
    if successor and not successor.is_set:
        return successor.protect or successor.declarations[0].keeps_data
    if successor:
        protections = successor.protect, successor.retain_on_delete, not successor.delete_on_remove
        return any(protections) or not earlier.topic.delete_on_remove
    return earlier.keeps_data or earlier.resource.protect


def _renamed(step, earlier):
    """The declaration that takes its place in a resource of one topic. That is a replace, with its own consent."""
    successor = step.successor_of(earlier.resource)
    return successor.declarations if successor and not successor.is_set else []
