"""Why a run may rightly be refused. A run with no objection is plainly legal, and must be green.

In doubt there is an objection. So this never says that a run must be refused; the invariants do.
"""

import attrs

from tests.user_model.history import is_missing
from tests.user_model.program import KAFKA, OBJECT, PARTITIONS, POLICY, RETENTION
from tests.user_model.way import APPROVED_UP, REFRESH

BROKEN, CONFLICT, PROTECTED = "a broken program", "two claims", "a protected resource"
NOT_ADOPTED, NOT_OURS = "no adopt", "a topic made anew"
FEWER_PARTITIONS, LOSSY_SETTING, LOSSY_DELETE = "fewer partitions", "a lossy setting", "a lossy delete"
RENAMED = "another name for a topic"
UNSEEN, PARTLY_TARGETED = "an unseen outside change", "a move under --target"


@attrs.frozen(order=True)
class Objection:
    topic: str
    reason: str


def objections(situation):
    if situation.way.command == REFRESH:
        return set()
    found = {Objection(name, reason) for name in situation.histories for reason in _reasons(situation, name)}
    return found | ({Objection("", BROKEN)} if situation.program.mistake and situation.way.runs_program else set())


def _reasons(situation, name):
    declared, history, way = situation.declaring(name), situation.histories[name], situation.way
    if len(declared) > 1:
        yield CONFLICT
    is_edited = tuple(declared) != history.applied or any(way.renews(each.resource) for each in declared)
    if situation.is_blind_to(name) and is_edited:
        yield UNSEEN
    for earlier in history.applied:
        stays = any(each.resource.continues(earlier.resource) and not way.renews(each.resource) for each in declared)
        successor = situation.successor_of(earlier.resource)
        if not stays and (earlier.resource.protect or (successor and successor.protect)):
            yield PROTECTED
        if way.targets and declared and not (stays and declared[0].resource.front == earlier.resource.front):
            yield PARTLY_TARGETED
    if any(_is_unconsented_rename(situation, each) for each in (*declared, *history.applied)):
        yield RENAMED
    for declaration in declared:
        yield from _against_declaring(situation, declaration)
    if not declared and history.applied and _may_be_guarded(situation, name):
        yield LOSSY_DELETE


def _is_unconsented_rename(situation, declaration):
    """A resource that is given another topic is replaced, and that is refused even while the old topic is empty."""
    successor = None if declaration.resource.is_set else situation.successor_of(declaration.resource)
    if not successor:
        return False
    [new] = successor.declarations
    earlier = [each for history in situation.histories.values() for each in history.applied]
    replaced = [each for each in earlier if successor.continues(each.resource) and each.name != new.name]
    return bool(replaced) and not new.allows_data_loss


def _against_declaring(situation, declaration):
    history, live, way = situation.histories[declaration.name], situation.before[declaration.name], situation.way
    if not live.topic:
        return
    continues = history.is_continued_by(declaration) and not way.renews(declaration.resource)
    continues = continues and not is_missing(history, live)
    has_our_mark = declaration.resource.place == OBJECT and live.object and history.applied and not history.maybe_unheld
    has_our_mark = has_our_mark and not any(each.resource.retain_on_delete for each in history.applied)
    if history.made_anew and any(declaration.resource.continues(each.resource) for each in history.applied):
        yield NOT_OURS
    if not (continues or has_our_mark or declaration.topic.adopt) or (
        history.made_anew and not declaration.topic.adopt
    ):
        yield NOT_ADOPTED
    ignored = situation.ignored_fields(declaration)
    wanted = {path: value for path, value in declaration.settings.items() if path not in ignored}
    if wanted.get(PARTITIONS, float("inf")) < live.topic.settings[PARTITIONS]:
        is_protected = any(each.keeps_data or each.resource.protect for each in (declaration, *history.applied))
        if is_protected or not (continues and declaration.allows_data_loss) or way.targets:
            yield FEWER_PARTITIONS
    if declaration.allows_data_loss or declaration.name in way.allowed_by_variable:
        return
    is_unknown, risky = declaration.topic.retention_is_unknown, list(risky_fields(live.topic, wanted))
    if way.command == APPROVED_UP:  # which is consent to the values that its report shows
        risky = [path for path in risky if path == RETENTION and is_unknown]
    elif is_unknown and declaration.resource.place == KAFKA and live.topic.messages:
        yield LOSSY_SETTING
    for path in risky:
        if path not in declaration.topic.settings or f"{path}={wanted[path]}" not in declaration.topic.accept_loss:
            yield LOSSY_SETTING


def risky_fields(topic, wanted):
    """The changes that could make the broker discard a message, for all that can be told without reading keys."""
    old, new = topic.settings, {**topic.settings, **wanted}
    has_expired = topic.enforces_retention and any(0 <= new[RETENTION] < each.age_ms for each in topic.messages)
    if has_expired and (old[RETENTION] < 0 or new[RETENTION] < old[RETENTION]):
        yield RETENTION
    if topic.messages and set(new[POLICY].split(",")) - set(old[POLICY].split(",")):
        yield POLICY


def _may_be_guarded(situation, name):
    history, topic = situation.histories[name], situation.before[name].topic
    if not topic or name in situation.way.allowed_by_variable or not (topic.messages or history.adopted is not False):
        return False
    for earlier in history.applied:
        successor = situation.successor_of(earlier.resource)
        is_withdrawn = successor and earlier.resource.allow_data_loss and not successor.allow_data_loss
        is_hidden = successor and successor.is_set and situation.way.renews(successor)  # the engine gives no old inputs
        if not earlier.keeps_data and (is_withdrawn or is_hidden or not earlier.allows_data_loss):
            return True
    return False
