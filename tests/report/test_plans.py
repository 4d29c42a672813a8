"""Plans made of recorded events of the real engine."""

import json

import attrs
import jsonschema
import pytest

from pulumi_truing import report
from pulumi_truing.automation import FieldChange, Plan
from tests.docs_code import ROOT
from tests.report.recording import lines_of, replay
from truing.errors import TruingError

DAY = 86_400_000


@pytest.fixture(scope="module")
def plan():
    return replay(lines_of("preview"))


@pytest.fixture(scope="module")
def entries(plan):
    return {entry.resource: entry for entry in plan.entries}


def edited(lines, old, new):
    assert old in json.dumps(lines)
    return json.loads(json.dumps(lines).replace(old, new))


def step_of(line):
    return line.get("resourcePreEvent", {}).get("metadata", {})


def test_each_resource_that_changes_is_one_entry_with_its_operation_and_risk(plan):
    assert [(entry.resource, entry.operation, entry.risk) for entry in plan.entries] == [
        ("audit", "delete", "refused"),
        ("ledger", "update", "refused"),
        ("typo", "update", "refused"),
        ("legacy", "delete", "data-loss"),
        ("rebuilt", "replace", "data-loss"),
        ("realiased", "replace", "data-loss"),
        ("cache", "replace", "data-loss"),
        ("orders", "update", "data-loss"),
        ("forced", "replace", "caution"),
        ("payments", "update", "caution"),
        ("settings-only", "update", "caution"),
        ("mirror", "update", "caution"),
        ("users", "update", "caution"),
        ("clicks", "update", "safe"),
        ("signed", "update", "safe"),
        ("new-name", "adopt", "safe"),
        ("archive", "forget", "safe"),
        ("old-name", "forget", "safe"),
        ("retained", "forget", "safe"),
        ("kept", "forget", "safe"),
        ("refunds", "create", "safe"),
        ("reports", "create", "safe"),
    ]
    assert (plan.verdict, plan.complete, plan.unchanged) == ("refused", True, 1)


def test_a_deletion_tells_its_messages_its_readers_and_the_way_out(entries):
    audit = entries["audit"]
    assert (audit.impact.messages, audit.impact.consumer_groups) == (42, ("billing",))
    assert "TRUING_ALLOW_DATA_LOSS=audit" in audit.reason
    assert entries["rebuilt"].impact.messages == 7


def test_other_providers_fields_are_listed_without_secrets_or_placeholders(entries):
    assert entries["users"].changes == (
        FieldChange(path="password", risk="caution", secret=True),
        FieldChange(path="size", old=1, new=2, risk="caution"),
    )
    assert entries["reports"].changes == (
        FieldChange(path="physical_name", unknown=True),
        FieldChange(path="source", unknown=True),
    )


def test_the_plugins_types_give_the_same_plan(plan):
    native = replay(edited(lines_of("preview"), "pulumi-python:dynamic/truing:", "truing:index:"))
    assert [attrs.evolve(each, urn="") for each in native.entries] == [
        attrs.evolve(each, urn="") for each in plan.entries
    ]


def test_a_resource_of_many_things_has_an_entry_for_each():
    lines = lines_of("preview")
    orders, payments = (json.dumps(["Topic", name]) for name in ("orders", "payments"))
    for finding in (line["finding"] for line in lines if "finding" in line):
        if finding["resource"] in (orders, payments):
            finding.update(resource=orders, thing=finding["address"])
    found = [(each.name, each.risk) for each in replay(lines).entries if each.resource == "orders"]
    assert found == [("shop/orders", "data-loss"), ("shop/payments", "caution")]


def test_changes_of_which_the_core_said_nothing_are_still_listed():
    found = {
        each.resource: each for each in replay([line for line in lines_of("preview") if "sequence" in line]).entries
    }
    assert (found["orders"].risk, found["orders"].changes[0].new) == ("caution", DAY)
    assert (found["audit"].operation, found["audit"].risk) == ("delete", "data-loss")


def test_a_providers_settings_are_never_shown_even_if_not_marked_secret():
    lines = edited(lines_of("preview"), "pulumi-python:dynamic/acme:Database", "pulumi:providers:acme")
    (users,) = [each for each in replay(lines).entries if each.resource == "users"]
    assert users.risk == "safe"
    assert {(each.old, each.new, each.secret) for each in users.changes} == {(None, None, True)}


def test_a_stream_cut_short_anywhere_is_incomplete():
    lines = lines_of("preview")
    summary = next(index for index, line in enumerate(lines) if "summaryEvent" in line)
    for end in range(summary + 1):
        cut = replay(lines[:end])
        assert cut.verdict == "incomplete"
        assert "No changes" not in report.text(cut) + report.markdown(cut)


def test_a_stream_that_lost_a_step_but_has_its_summary_is_incomplete():
    plan = replay([line for line in lines_of("preview") if not step_of(line).get("urn", "").endswith("::audit")])
    assert plan.verdict == "incomplete"
    assert "1 more" in plan.errors[0]


def test_a_failed_program_is_reported_with_its_error_and_no_colour():
    plan = replay(lines_of("failure"))
    assert (plan.verdict, plan.warnings) == ("incomplete", ("look",))
    (error,) = plan.errors
    assert error.startswith("Topic 'a': size is not one of its arguments")


def test_drift_is_outside_edits_and_deletions_but_not_a_new_status():
    plan = replay(lines_of("drift"), drift=True)
    assert [(each.resource, each.operation) for each in plan.entries] == [
        ("clicks", "delete"),
        ("legacy", "delete"),
        ("orders", "update"),
    ]
    assert "config.retention_ms: 7 days → 1 hour" in report.text(plan)
    assert report.text(plan).startswith("Drift: 3 changes made outside Pulumi\n")


@pytest.mark.parametrize("name", ["preview", "failure", "drift"])
def test_the_json_report_fits_the_published_schema_and_reads_back(name):
    plan = replay(lines_of(name), drift=name == "drift")
    schema = json.loads((ROOT / "docs" / "report.schema.json").read_text())
    document = json.loads(plan.to_json())
    jsonschema.Draft202012Validator(schema).validate(document)
    assert list(document)[:2] == ["version", "verdict"]
    assert not jsonschema.Draft202012Validator(schema).is_valid(document | {"verdict": "fine"})
    assert Plan.from_json(plan.to_json()) == plan


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_report_reads_back_as_any_shell_saves_it(plan, encoding):
    assert Plan.from_json(plan.to_json().replace("\n", "\r\n").encode(encoding)) == plan


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"", "not a report"),
        (b"Safe: 1 change", "not a report"),
        (b"\xff\x00", "not a report"),
        (b"[" * 100_000, "not a report"),
        (b'{"project": "a", "stack": "b"}', "no version"),
        (b'{"version": 2, "entries": []}', "not of version 1"),
        (b'{"version": 1, "project": "a", "stack": "b", "entries": [{}]}', "urn"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_what_is_not_a_report_is_refused_with_the_cause(text, cause):
    with pytest.raises(TruingError, match=cause):
        Plan.from_json(text)
