"""The benchmarks' instruments measure what they claim to."""

import sys

import pytest

from benchmarks.__main__ import discover
from benchmarks.churn.flatness import Sample, flatness
from benchmarks.measuring import BenchmarkError, Measured, Report, Target, count_writes, create_all
from benchmarks.scale.rule_load import RuleLoad
from benchmarks.scale.topic_load import TopicLoad
from truing.kube import CONFIG_MAPS
from truing.testing.waiting import eventually


def test_benchmarks_are_found_by_their_files():
    assert {"finalizer_and_status", "secret_fan_out", "watch_events"} <= set(discover())
    assert "measuring" not in discover()


def test_a_missed_target_is_reported_as_missed():
    report = Report("T", ["a"], [[1]], [Target("fast", 2.0, at_least=2), Target("small", 0.6, at_most=0.5)])
    assert not report.met
    assert str(report).endswith("| fast | 2 | at least 2 | met |\n| small | 0.6 | at most 0.5 | MISSED |")


def test_writes_are_counted_at_the_server(sandbox, namespace):
    before = count_writes(sandbox)
    create_all(sandbox, CONFIG_MAPS, ({"metadata": {"name": name, "namespace": namespace}} for name in "abc"))
    eventually(lambda: (count_writes(sandbox) - before)["configmaps"] == 3)


def test_usage_is_the_programs_own_and_its_end_is_an_error(sandbox):
    code = "import time\nheld = b'x' * (80 << 20)\nwhile time.process_time() < 0.2: pass\ntime.sleep(600)"
    with Measured(sandbox, sys.executable, "-c", code) as program:
        eventually(lambda: program.usage().cpu_seconds >= 0.15 and program.usage().peak_megabytes > 80)
    with pytest.raises(BenchmarkError, match="broken"), Measured(sandbox, "sh", "-c", "echo broken") as program:
        eventually(program.check_running)


@pytest.mark.parametrize(("leak", "is_flat"), [(0, True), (0.5, False)])
def test_memory_may_grow_during_warm_up_and_not_after(leak, is_flat):
    samples = [Sample(n / 6, 270 + min(n, 30) + n % 3 + leak * n / 6, 1000, 5, n) for n in range(180)]
    assert [target.met for target in flatness(samples)] == [is_flat, is_flat, True]


async def test_a_load_that_no_operator_has_worked_on_fails_its_check(sandbox, namespace):
    class Discarding:
        async def create(self, *_):
            pass

        async def patch(self, *_, **__):
            pass

    topics, rules = TopicLoad(sandbox, Discarding(), namespace, 4), RuleLoad(sandbox, Discarding(), namespace, 2, 1, 3)
    for load, complaint in ((topics, "lacks or still has 2 topics"), (rules, "differ in 6 lines")):
        await load.declare()
        with pytest.raises(BenchmarkError, match=complaint):
            await load.verify()
