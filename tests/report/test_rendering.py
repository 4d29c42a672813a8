"""Markdown is judged as GitHub's own parser, cmark-gfm, renders it."""

import re
from html.parser import HTMLParser

import attrs
import cmarkgfm
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pulumi_truing import report
from pulumi_truing.automation import (
    Cause,
    Entry,
    Failure,
    FieldChange,
    Impact,
    Mirrored,
    Operation,
    Outcome,
    Plan,
    Progress,
    Report,
    Risk,
    StackReport,
    Status,
)
from tests.docs_code import ROOT, blocks
from tests.report.recording import lines_of, replay

LIMIT = 65_536


class Page(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.tags, self.prose, self.code, self._open = [], "", [], []
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, options=cmarkgfm.Options.CMARK_OPT_UNSAFE))
        assert self._open == []

    def handle_starttag(self, tag, attributes):
        self._open.append(tag)
        self.tags += [tag] if tag != "code" else []

    def handle_endtag(self, tag):
        assert self._open.pop() == tag

    def handle_comment(self, data):
        self.tags.append("comment")

    def handle_data(self, data):
        if "code" in self._open:
            self.code.append(data)
        else:
            self.prose += data


def entry(name, risk=Risk.SAFE, operation=Operation.UPDATE, **more):
    usual = {"kind": "Topic", "changes": (FieldChange(path="labels.team", old="web", new="shop"),)}
    return Entry(urn=f"urn:pulumi:dev::shop::t::{name}", name=name, operation=operation, risk=risk, **usual | more)


def plan_of(*entries, **more):
    return Plan(**{"project": "shop", "stack": "dev"} | more, entries=entries)


def report_of(*plans, **more):
    return Report(stacks=tuple(StackReport(plan=plan) for plan in plans), **more)


def after(plan, status, *progress, **more):
    """The plan with an outcome. By default all of an applied one is applied, and nothing of any other."""
    usual = [Progress.APPLIED if status == "applied" else Progress.NOT_APPLIED] * len(plan.entries)
    outcome = Outcome(status=Status(status), progress=tuple(map(Progress, progress or usual)), **more)
    return attrs.evolve(plan, outcome=outcome)


def everywhere(text):
    change = FieldChange(path=text, old=text, new=[text], risk=Risk.CAUTION, reason=f"So {text}")
    impact = Impact(messages=1, consumer_groups=(text,), mirrored=(Mirrored(group="", kind=text, starts=1),))
    one = entry(text, kind=text, reason=text, changes=(change,), warnings=(text,), impact=impact)
    plan = plan_of(one, project=text, errors=(text,), unchecked=(text,), warnings=(text,))
    failures = tuple(
        Failure(cause=Cause.ERROR, message=text, **where) for where in ({}, {"urn": text}, {"kind": text, "name": text})
    )
    stopped = after(attrs.evolve(plan, stack=text), "failed", reason=f"So {text}", failures=failures)
    return report_of(plan, stopped, plan_of(stack=text), refusals=(text,))


PIECES = [
    *"`*_~[]()<>!#@&$%|\\:/-+=\"'. \n\r\t\x1b\u202e\u2028\x00é",
    *["```", "@octocat", "#12", "GH-12", "<!--", "-->", "</details>", "<img src=x>", "www.example.com", ":tada:", "a"],
    *["https://example.com", "a@example.com", "[a](b)", "&#64;all", "\n/merge", "\n# ", "1. ", "$x$", "\n::error::"],
]


@settings(max_examples=120, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join))
@example("`" * 100 + "@all")
@example("`a` `b")
@example("(`@a`)`")
def test_names_values_and_messages_can_neither_break_out_nor_mention_anyone(text):
    text = f"{text} x" if not text.strip() else text
    markdown = report.markdown(everywhere(text), commit=text)
    page = Page(markdown)
    assert page.tags == Page(report.markdown(everywhere("a b"), commit="a")).tags
    assert not re.search(r"[@#!~&$<>\\]|://|www\.|:\w+:|GH-\d|%\w", page.prose)
    assert not re.search(r"(?m)^/", markdown)
    shown = report.text(everywhere(text))
    assert (markdown + shown).replace("\n", "").isprintable()
    assert not re.search(r"(?m)^\s*::", shown)


@pytest.mark.parametrize("name", ["a`b", "``", " a ", "<b>|*x*", "a\\"])
def test_a_name_is_shown_exactly(name):
    assert name in Page(report.markdown(plan_of(entry(name)))).code


def test_one_deletion_among_five_thousand_changes_is_at_the_top_of_a_valid_comment():
    entries = [entry(f"topic-{number}") for number in range(4999)]
    entries.insert(3210, entry("zebra", Risk.DATA_LOSS, Operation.DELETE, changes=(), impact=Impact(messages=12_345)))
    markdown = report.markdown(plan_of(*entries))
    assert LIMIT * 0.9 < len(markdown.encode()) <= LIMIT
    assert markdown.startswith("### 🔴 Data loss: 1 of 5,000 changes can destroy data\n")
    assert "4,999 to update, 1 to delete" in markdown
    page = Page(markdown)
    assert next(name for name in page.code if name == "zebra" or name.startswith("topic-")) == "zebra"
    assert markdown.index("12,345 messages") < markdown.index("<details>")
    listed = sum(name.startswith("topic-") for name in page.code)
    assert f"Left out: {4999 - listed:,} safe changes, the details of {listed:,} listed changes" in page.prose


def test_deletions_outlast_a_flood_of_refusals():
    refused = [entry(f"topic-{number}", Risk.REFUSED, reason="No. " * 100) for number in range(5000)]
    page = Page(report.markdown(plan_of(*refused, entry("zebra", Risk.DATA_LOSS, Operation.DELETE), entry("safe"))))
    assert "zebra" in page.code
    assert re.search(r"Left out: [\d,]+ refused changes, 1 safe change", page.prose)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from([0, 1, 11, 150]), min_size=5, max_size=5),
    st.sampled_from(["a", "`", "😀", "\x00", "@ "]),
    st.sampled_from([1, 300, 3000]),
)
def test_any_plan_fits_and_riskier_changes_are_kept_first(counts, character, length):
    text = character * length
    change = FieldChange(path=text, old=text, new=text)
    entries = [
        entry(f"{risk}-{number}-{text}", risk, reason=text, changes=(change,) * 2)
        for risk, count in zip(Risk, counts, strict=False)
        for number in range(count)
    ]
    notes = tuple(f"{number}{text}" for number in range(counts[-1]))
    plan = plan_of(*entries, errors=notes, unchecked=notes, warnings=notes, stack=text)
    markdown = report.markdown(plan)
    assert len(markdown.encode()) <= LIMIT
    others = [plan_of(*entries[:count], stack=note) for note in notes for count in (0, 1)]
    crowd = report_of(after(plan, "failed", reason=text), *others, refusals=notes)
    assert len(report.markdown(crowd, limit=LIMIT // 4).encode()) <= LIMIT // 4
    listed = {risk: len(re.findall(rf"(?m)^- \*\*Update\*\* Topic `+ ?{risk}-", markdown)) for risk in Risk}
    if listed[Risk.SAFE]:
        assert list(listed.values())[1:] == counts[1:4]
    assert list(listed.values()) == counts[:4] or "Left out" in Page(markdown).prose


@pytest.mark.parametrize(
    ("path", "value", "said"),
    [
        ("config.retention_ms", 604_800_000, "7 days"),
        ("config.retention_ms", 90_000_001, "1 day 1 hour 1 millisecond"),
        ("config.retention_ms", -1, "unlimited"),
        ('config.custom["segment.ms"]', 90_000, "1 minute 30 seconds"),
        ("config.retention_bytes", 3 * 2**29, "1.5 GiB"),
        ("config.retention_bytes", 10**9, "1 GB"),
        ("config.retention_bytes", 2**20 + 1, "1,048,577 bytes"),
        ("partitions", 12, "12"),
        ("labels.size", "12", '"12"'),
        ("delete_on_remove", False, "false"),
    ],
)
def test_values_are_said_as_people_say_them(path, value, said):
    assert f"(not set) → {said}\n" in report.text(plan_of(entry("a", changes=(FieldChange(path=path, new=value),))))


def test_the_verdict_comes_first_and_admits_what_was_not_checked():
    assert report.text(plan_of(unchanged=3)) == "No changes\nStack shop/dev: 3 unchanged\n"
    assert report.text(plan_of(command="drift")).startswith("No drift\n")
    assert report.text(plan_of(entry("a"), entry("b", Risk.CAUTION))).startswith(
        "Caution: 1 of 2 changes needs a look\n"
    )
    partial = report.text(plan_of(entry("a"), unchecked=("no cluster",)))
    assert partial.startswith("Safe: 1 change (not everything could be checked)\n")


def test_drift_claims_no_more_than_was_seen():
    assert report.text(plan_of(command="drift", unchecked=("x",))).startswith("No drift (not everything could be")
    broken = report.text(plan_of(entry("a", changes=(), reason="It is not ready."), command="drift"))
    assert broken.startswith("Drift: 1 thing not as declared, or not working\n") and "Drifted Topic a" in broken


AUDIT = entry(
    "audit",
    Risk.DATA_LOSS,
    Operation.DELETE,
    changes=(),
    impact=Impact(messages=42),
    warnings=("`up` refuses this unless the report is approved: it holds 42 messages",),
)
DEV, PROD = plan_of(entry("clicks"), unchanged=2), plan_of(AUDIT, entry("orders"), stack="prod")
QUIET = [plan_of(project="billing", stack=stack, unchanged=3) for stack in ("dev", "prod")]


def test_many_stacks_have_one_verdict_and_those_that_do_not_change_share_a_line():
    prod = attrs.evolve(PROD, entries=(attrs.evolve(AUDIT, warnings=()), entry("orders")))
    markdown = report.markdown(report_of(*QUIET, DEV, prod), commit="c0ffee1234567890")
    assert markdown == blocks("docs/tasks/pull-requests.md", "markdown")[0]
    noted = report.text(report_of(*(attrs.evolve(each, unchecked=("no cluster",)) for each in QUIET)))
    assert noted.endswith("Not checked\n  - billing/dev, billing/prod: no cluster\n")


def test_a_failed_preview_and_a_refusal_of_the_run_lead_the_report():
    failed = report.text(report_of(DEV, plan_of(stack="prod", errors=("boom",))))
    assert failed.startswith("Incomplete: the preview did not finish for 1 of 2 stacks\n")
    assert failed.index("shop/prod: what would change is not known") < failed.index("shop/dev: 1 to update")
    assert "| shop/prod: boom" in failed
    cycle = report.text(report_of(DEV, PROD, refusals=("The stacks refer to each other.",)))
    assert cycle.startswith("Refused: the run cannot be applied\n")
    assert cycle.index("The stacks refer to each other.") < cycle.index("Delete Topic audit in shop/prod")


def test_a_deletion_in_the_last_of_many_stacks_outlasts_the_others_changes():
    flood = [plan_of(*(entry(f"topic-{number}") for number in range(20)), stack=f"s{stack}") for stack in range(300)]
    markdown = report.markdown(report_of(*flood, PROD))
    assert len(markdown.encode()) <= LIMIT and "stacks left out" in markdown
    assert markdown.split("\n- ")[1].startswith("🔴 `shop/prod`") and "42 messages" in markdown


def test_what_was_applied_is_told_in_the_past():
    shown = report.text(report_of(*(after(each, "applied") for each in (DEV, PROD, *QUIET)), command="up"))
    assert shown.startswith("Applied: 3 changes\n4 stacks: 2 updated, 1 deleted, 8 unchanged\n")
    assert "Deleted Topic audit in shop/prod\n    - It held 42 messages before.\n\n" in shown
    assert "refuses" not in shown and "Why it stopped" not in shown
    assert report.text(after(plan_of(), "applied", earlier=2)).startswith(
        "Applied already\nStack shop/dev: 2 applied by an earlier run"
    )


def test_an_apply_that_stopped_says_where_and_why():
    failure = Failure(cause=Cause.NOT_READY, message="It is not ready.", kind="Topic", name="orders")
    stopped = after(PROD, "failed", "applied", "failed", reason="Pulumi failed.", failures=(failure,))
    waiting = after(DEV, "skipped", reason="It needs shop/prod.")
    shown = report.text(report_of(stopped, waiting, after(QUIET[0], "skipped"), command="up"))
    assert shown.startswith("Stopped: 1 of 3 changes applied\n")
    assert shown.split("\n\n")[1].splitlines() == [
        "Why it stopped",
        "  - Stopped in shop/prod: Pulumi failed.",
        "  - Topic orders in shop/prod: It is not ready.",
        "  - Not started in shop/dev: It needs shop/prod.",
    ]
    assert "Update Topic orders in shop/prod (failed, and may be applied in part)" in shown
    assert "Update Topic clicks in shop/dev (not applied)" in shown
    assert report.markdown(after(DEV, "refused")).startswith("### ⛔ Nothing was applied\n")


def test_a_teardown_is_named_as_one():
    doomed = plan_of(AUDIT, command="destroy")
    assert "\nTeardown of stack shop/dev: 1 to delete" in report.text(doomed)
    assert report.text(after(doomed, "applied")).startswith("Destroyed: 1 change\n")
    refused = plan_of(attrs.evolve(AUDIT, risk=Risk.REFUSED), command="destroy", stack="prod")
    shown = report.text(report_of(after(doomed, "skipped"), after(refused, "refused"), command="destroy"))
    assert shown.startswith("Refused: 1 of 2 changes cannot be applied. Nothing was deleted\nTeardown of 2 stacks")


def test_secrets_are_called_out_even_among_more_kinds_than_are_listed():
    kinds = [Mirrored(group="", kind=f"Kind{number}", starts=1) for number in range(30)]
    impact = Impact(mirrored=(*kinds, Mirrored(group="", kind="Secret", widens=True)))
    assert "writes Secrets to Git" in report.text(plan_of(entry("rule", impact=impact)))


def test_colour_and_wrapping_are_only_on_request():
    plan = replay(lines_of("preview"))
    assert "\x1b" not in report.text(plan)
    assert (
        re.sub(r"\x1b\[[\d;]*m", "", report.text(plan, color=True))
        == report.text(plan)
        != report.text(plan, color=True)
    )
    assert max(len(line) for line in report.text(plan, width=70).splitlines() if line.startswith("    ")) <= 70


def test_a_recorded_preview_as_text():
    plan = replay(lines_of("preview"))
    chosen = tuple(each for each in plan.entries if each.resource in ("audit", "orders", "payments", "clicks"))
    expected = (ROOT / "tests/report/expected/preview.txt").read_text()
    assert expected == report.text(attrs.evolve(plan, entries=chosen), width=110)


def test_a_list_is_shown_by_entry_and_never_cut():
    acls = [{"resourceType": "Topic", "name": f"topic-{n}", "operations": ["Read"]} for n in range(5)]
    created = attrs.evolve(
        entry("a", Risk.SAFE), operation=Operation.CREATE, changes=(FieldChange(path="acls", new=acls),)
    )
    change = FieldChange(path="produces", old=["a", "b"], new=["b", "c"], risk=Risk.CAUTION, reason="It loses.")
    told = report.text(plan_of(created, attrs.evolve(entry("b", Risk.CAUTION), changes=(change,))))
    assert 'acls: added {"resource_type": "Topic", "name": "topic-4", "operations": ["Read"]}\n' in told
    assert "produces: added c\n" in told and "produces: removed a. It loses.\n" in told
