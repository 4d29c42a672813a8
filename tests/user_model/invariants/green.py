"""Green means that the live thing equals the program and works; and what is plainly legal is green."""

from pulumi_truing.automation import Risk
from tests.user_model.objections import objections
from tests.user_model.program import OBJECT
from tests.user_model.step import FAILED, INTERRUPTED
from tests.user_model.way import REFRESH


def green_means_true(step, name):
    if not step.outcome.is_green or step.way.command == REFRESH or step.is_blind_to(name):
        return
    declared = step.declaring(name)
    reached = [each for each in declared if step.way.reaches(each.resource)]
    if len(reached) > 1:
        yield "is declared twice"
    elif reached:
        yield from _is_as_declared(step, reached[0])
    elif not declared:
        yield from _is_removed(step, name)


def legal_is_green(step):
    outcome = step.outcome
    if outcome.is_green and step.program.mistake and step.way.runs_program:
        yield "a broken program was green"
    if outcome.is_green or outcome.ending == INTERRUPTED:
        return
    if not (found := objections(step)):
        yield f"a plainly legal run {outcome.ending}"
    elif outcome.stopped_at_report:
        # One rightful refusal must not hide a wrong one.
        for name in sorted(step.histories.keys() - {each.topic for each in found}):
            if any(each.risk is Risk.REFUSED for each in outcome.entries(name)):
                yield f"{name} is refused, though what is asked of it is plainly legal"
    elif outcome.ending == FAILED and step.way.reports and not _may_surprise_the_report(step):
        yield "`up` failed after a report that refused nothing"


def _may_surprise_the_report(step):
    has_unknowns = any(each.topic.retention_is_unknown for each in step.program.declarations)
    is_blind = any(map(step.is_blind_to, step.histories))
    return has_unknowns or is_blind or step.program.mistake or step.written_after_report


def _is_as_declared(step, declaration):
    live, before, history = (
        step.at_exit[declaration.name],
        step.before[declaration.name],
        step.histories[declaration.name],
    )
    if not live.topic:
        yield "is declared, and is not on the brokers"
        return
    if not live.topic.has_leaders:
        yield "has a partition with no leader"
    if before.topic and history.is_foreign and not before.object and not declaration.topic.adopt:
        yield "is someone else's, and was taken over without adopt"
    ignored = declaration.resource.ignore_changes if before.topic else ()
    wanted = {path: value for path, value in declaration.settings.items() if path not in ignored}
    found = {"on the brokers": live.topic}
    if declaration.resource.place == OBJECT:
        if not (live.object and live.object.is_ready and live.object.is_settled and live.object.cluster == "main"):
            yield f"has no Ready object on the declared cluster: {live.object}"
            return
        found["in its object"] = live.object
    for where, thing in found.items():
        for path, value in wanted.items():
            if thing.settings[path] != value:
                yield f"is declared with {path}={value}, and has {thing.settings[path]} {where}"


def _is_removed(step, name):
    history, live = step.histories[name], step.at_exit[name]
    if history.maybe_unheld or history.made_anew or step.way.targets:
        return
    # A namesake on the other front is another resource to Pulumi, but its protections may count all the same.
    names = {each.resource.name for each in history.applied}
    successors = [each for each in step.program.resources if each.name in names and step.way.runs_program]
    resources = [*successors, *(each.resource for each in history.applied)]
    if any(each.retain_on_delete for each in resources):
        return
    had_object = all(each.resource.place == OBJECT for each in history.applied)
    if had_object and live.object:
        yield "is no longer declared, and its object is still there"
    renamed = [each.declarations[0] for each in successors if not each.is_set]
    is_kept = any(each.keeps_data for each in (*history.applied, *renamed)) or not all(
        each.delete_on_remove for each in resources
    )
    # The stack has no hold on a topic whose object someone else has deleted.
    if live.topic and not is_kept and not (had_object and not step.before[name].object):
        yield "is no longer declared, and is still on the brokers"
