import attrs
import pytest

from pulumi_truing.automation import Impact, Plan, Risk
from pulumi_truing.automation._approval import differences, seal
from tests.report.recording import lines_of, replay

PLAN = Plan.from_json(replay(lines_of("preview")).to_json())


def with_entry(resource, **changes):
    entries = [attrs.evolve(each, **changes) if each.resource == resource else each for each in PLAN.entries]
    return attrs.evolve(PLAN, entries=tuple(entries))


def without(resource):
    return attrs.evolve(PLAN, entries=tuple(each for each in PLAN.entries if each.resource != resource))


def test_new_messages_readers_and_warnings_leave_an_approval_standing():
    later = with_entry("orders", impact=Impact(messages=9, consumer_groups=("new",)), warnings=("other",))
    assert differences(PLAN, attrs.evolve(later, unchanged=0, unchecked=("note",)), "") == []


def test_a_refused_deletion_that_is_since_allowed_is_still_the_reviewed_one():
    assert differences(PLAN, with_entry("audit", risk=Risk.DATA_LOSS, reason=""), "") == []


@pytest.mark.parametrize("edit", [{"new": 1}, {"old": 1}, {"new": None, "unknown": True}])
def test_another_value_on_either_side_is_not_approved(edit):
    (orders,) = [each for each in PLAN.entries if each.resource == "orders"]
    plan = with_entry("orders", changes=(attrs.evolve(orders.changes[0], **edit),))
    assert differences(PLAN, plan, "") == ["update Topic 'shop/orders' differs in config.retention_ms"]


@pytest.mark.parametrize(
    ("approved", "plan", "cause"),
    [
        (without("clicks"), PLAN, "update Topic 'shop/clicks' was not reviewed"),
        (PLAN, without("clicks"), "update Topic 'shop/clicks' is no longer planned"),
        (PLAN, with_entry("archive", operation="delete"), "delete BrokerTopic 'archive' was not reviewed"),
        (PLAN, with_entry("forced", risk=Risk.DATA_LOSS), "reviewed as caution, and is now data-loss"),
        (attrs.evolve(PLAN, stack="prod"), PLAN, "is for shop/prod, not shop/dev"),
        (attrs.evolve(PLAN, command="drift"), PLAN, "not that of a finished preview"),
        (attrs.evolve(PLAN, errors=("failed",)), PLAN, "not that of a finished preview"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_was_not_reviewed_is_named(approved, plan, cause):
    assert cause in differences(approved, plan, "")[0]


def test_a_seal_matches_only_its_own_secrets_and_two_reports_cannot_be_compared_by_it():
    sealed = attrs.evolve(PLAN, seal=seal("one"))
    assert differences(sealed, PLAN, "one") == []
    for approved, hidden in ((sealed, "two"), (sealed, ""), (PLAN, "one")):
        assert differences(approved, PLAN, hidden) == ["a secret value is not the one that was reviewed"]
    assert seal("one") != sealed.seal
