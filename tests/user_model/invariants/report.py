"""`up` does what the report listed, no more and no less."""

from pulumi_truing.automation import Operation, Risk
from tests.user_model.live import changed_settings, is_created, is_deleted, policy_of
from tests.user_model.program import FIELDS, POLICY

_ARRIVALS = {Operation.CREATE, Operation.REPLACE}
_REMOVALS = {Operation.DELETE, Operation.REPLACE}


def up_does_what_was_listed(step, name):
    if not step.way.reports:
        return
    if step.outcome.report.complete:
        yield from _loss_is_foreseen(step, name)
    if step.outcome.stopped_at_report:
        if _lasting(step.before[name]) != _lasting(step.after[name]):
            yield f"changed, though `up` stopped at its report: from {step.before[name]} to {step.after[name]}"
        return
    yield from _no_more(step, name)
    if step.outcome.is_green:
        yield from _no_less(step, name)


def _loss_is_foreseen(step, name):
    """This also judges a report that is not applied, where one refusal would hide the absence of another."""
    topic, declared = step.before[name].topic, step.declaring(name)
    if not topic or len(declared) != 1 or step.is_blind_to(name) or name in step.written_after_report:
        return
    [declaration] = declared
    ignored = declaration.resource.ignore_changes
    wanted = {path: value for path, value in declaration.settings.items() if path not in ignored}
    at_stake = topic.kept() - topic.kept(wanted)
    is_listed = any(each.risk >= Risk.DATA_LOSS for each in step.outcome.entries(name))
    if at_stake and step.way.reaches(declaration.resource) and not is_listed:
        yield f"would lose {len(at_stake)} messages, and is not listed as data loss or as refused"


def _no_more(step, name):
    before, after, entries = step.before[name], step.after[name], step.outcome.entries(name)
    operations = {each.operation for each in entries}
    listed = f"the report has {sorted(map(str, operations)) or 'no entry'}"
    if is_deleted(before, after) and not operations & _REMOVALS:
        yield f"was deleted, and {listed}"
    if is_created(before, after) and not operations & _ARRIVALS:
        yield f"was created, and {listed}"
    if before.topic and not is_deleted(before, after):
        paths = {change.path for each in entries for change in each.changes}
        for path, value in changed_settings(before.topic, after.topic).items():
            if path not in paths:
                yield f"was given {path}={value}, which the report does not list"
    if _content(before.object) != _content(after.object) and not entries:
        yield "has its object changed, and the report has no entry"


def _no_less(step, name):
    before, after, entries = step.before[name], step.after[name], step.outcome.entries(name)
    for entry in entries:
        is_object_gone = before.object and not after.object
        # Where the topic is kept, only its object is deleted, and that is no loss.
        is_done = is_deleted(before, after) or (is_object_gone and (entry.risk < Risk.DATA_LOSS or not before.topic))
        if entry.operation is Operation.DELETE and not is_done:
            yield "is listed as deleted, and was not"
        if entry.operation is Operation.CREATE and not (
            is_created(before, after) or (after.object and not before.topic)
        ):
            yield "is listed as created, and was not"
        for change in entry.changes:
            if change.path not in FIELDS or change.unknown or not step.declaring(name):
                continue
            promised = step.declaring(name)[0].settings[change.path] if change.new is None else change.new
            promised = policy_of(promised) if change.path == POLICY else promised
            if (found := after.topic and after.topic.settings[change.path]) != promised:
                yield f"is listed with {change.path}={promised}, and has {found}"


def _lasting(live):
    """Without the messages that a broker's cleaner may take at any moment."""
    return live.object, live.topic and (live.topic.identity, live.topic.settings, live.topic.kept())


def _content(live_object):
    return live_object and (live_object.uid, live_object.settings, live_object.cluster)
