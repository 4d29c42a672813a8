import re

import pytest

from tests.docs_code import ROOT
from truing.kinds import BrokerTopicSpec, RivvenTopicSpec
from truing.kinds.broker_topic import BrokerTopicConfig
from truing.kinds.changes import changes
from truing.kinds.inheriting_topic import inheriting_changes
from truing.kinds.paths import Verbatim
from truing.kinds.shape import shape_of
from truing.kinds.topic_settings import KAFKA_SETTINGS
from truing.kinds.unknown import UNKNOWN
from truing.kinds.validation import unknown_key

NEVER = str(2**63 - 1)


def spec(custom):
    return {"config": {"custom": {key: value for key, value in custom.items() if value is not None}}}


def risk(key, old, new):
    [change] = changes(BrokerTopicSpec, spec({key: old}), spec({key: new}))
    return change.risk


@pytest.mark.parametrize(
    ("key", "old", "new", "there", "back"),
    [
        ("min.compaction.lag.ms", "1000", "10", "data-loss", "safe"),
        ("min.compaction.lag.ms", "1000", None, "data-loss", "data-loss"),
        ("min.compaction.lag.ms", None, "0", "data-loss", "safe"),
        ("max.compaction.lag.ms", NEVER, "1000", "data-loss", "safe"),
        ("max.compaction.lag.ms", NEVER, None, "data-loss", "safe"),
        ("delete.retention.ms", "1000", "999", "data-loss", "safe"),
        ("delete.retention.ms", "1000", "soon", "data-loss", "data-loss"),
        ("min.cleanable.dirty.ratio", "0.5", "1e-2", "data-loss", "safe"),
        ("min.cleanable.dirty.ratio", "0.5", "0.50", "safe", "safe"),
        ("segment.ms", "-1", "1000", "data-loss", "safe"),
        ("segment.jitter.ms", "0", "1000", "data-loss", "safe"),
        ("unclean.leader.election.enable", "false", " TRUE", "data-loss", "safe"),
        ("unclean.leader.election.enable", "false", None, "data-loss", "safe"),
        ("remote.storage.enable", "true", "false", "data-loss", "caution"),
        ("remote.storage.enable", "true", None, "data-loss", "caution"),
        ("remote.storage.enable", "false", None, "safe", "safe"),
        ("message.timestamp.type", "LogAppendTime", None, "data-loss", "caution"),
        ("local.retention.ms", "-2", "1000", "caution", "safe"),
        ("flush.messages", "1", "100", "caution", "safe"),
        ("preallocate", None, "true", "safe", "safe"),
        ("vendor.setting", "1", "2", "caution", "caution"),
    ],
)
def test_a_key_is_judged_by_its_direction(key, old, new, there, back):
    assert (risk(key, old, new), risk(key, new, old)) == (there, back)


@pytest.mark.parametrize("model", [BrokerTopicSpec, RivvenTopicSpec])
def test_each_key_is_a_change_with_its_own_risk_and_no_value_in_its_reason(model):
    old = {"delete.retention.ms": "777", "preallocate": "true", "vendor.setting": "777", "flush.ms": "777"}
    new = {"delete.retention.ms": "77", "vendor.setting": "77", "flush.ms": UNKNOWN, "segment.ms": UNKNOWN}
    found = changes(model, spec(old), spec(new))
    assert {change.path: change.risk for change in found} == {
        ("config", "custom", "delete.retention.ms"): "data-loss",
        ("config", "custom", "preallocate"): "safe",
        ("config", "custom", "vendor.setting"): "caution",
        ("config", "custom", "flush.ms"): "caution",
        ("config", "custom", "segment.ms"): "data-loss",
    }
    assert all(isinstance(change.path[-1], Verbatim) and "77" not in change.reason for change in found)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [(None, "9", "safe"), (None, "5", "safe"), (None, "1", "data-loss"), ("9", None, "data-loss"), ("1", None, "safe")],
)
def test_a_key_that_one_side_omits_is_judged_against_the_inherited_value(old, new, expected):
    key = "min.compaction.lag.ms"
    [change] = inheriting_changes(spec({key: old}), spec({key: new}), {"custom": {key: "5"}})
    assert (change.path, change.risk) == (("config", "custom", key), expected)
    assert "cluster's default" in change.reason


def test_the_docs_give_each_key_its_worst_risk():
    page = (ROOT / "docs/reference/kafka-settings.md").read_text()
    rows = re.findall(r"^\| (`.*?) \| .*? \| `(.*?)` \|", page, re.MULTILINE)
    documented = {key: worst for keys, worst in reversed(rows) for key in re.findall("`(.*?)`", keys)}
    assert documented == {key: risk(key, None, UNKNOWN) for key in KAFKA_SETTINGS}


@pytest.mark.parametrize(
    "key",
    [
        "delete_retention_ms",
        "localRetentionBytes",
        "retention_hours",
        "retention_s",
        "retention_mb",
        "retention_kbytes",
    ],
)
def test_a_name_that_means_something_else_is_not_led_to_a_field_that_discards(key):
    assert "did you mean" not in unknown_key(shape_of(BrokerTopicConfig), key)


@pytest.mark.parametrize("key", ["retension_ms", "retentionSm", "retention.ms", "retentionms", "RETENTION_MS"])
def test_a_slip_of_the_fingers_is_put_right(key):
    assert "did you mean `retentionMs`" in unknown_key(shape_of(BrokerTopicConfig), key)
