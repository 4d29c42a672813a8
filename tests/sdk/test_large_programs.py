"""What only a program of many resources meets."""

import asyncio
from pathlib import Path

from pulumi.runtime import resource

from pulumi_truing import BrokerTopic
from pulumi_truing.testing import Mocks
from tests.sdk.mocked import run_under


def test_its_pending_outputs_are_not_scanned_again_as_they_resolve(monkeypatch):
    scanned, wait, count = [], asyncio.wait, 120
    monkeypatch.setattr(asyncio, "wait", lambda tasks, **how: scanned.append(len(tasks)) or wait(tasks, **how))
    names = run_under(Mocks(), lambda: [BrokerTopic(f"t{n}", brokers=["127.0.0.1:1"]).name for n in range(count)])
    assert len(names) == count and sum(scanned) < 100 * count


def test_its_state_has_the_frames_of_the_program_and_no_others(monkeypatch):
    traces, position, usual = [], resource._get_source_position, resource._get_stack_trace
    monkeypatch.setattr(resource, "_get_source_position", lambda trace: traces.append(trace) or position(trace))

    def declare():
        return BrokerTopic("orders", brokers=["127.0.0.1:1"])

    run_under(Mocks(), lambda: [declare().name])
    frames = [frame.pc for frame in traces[-1].frames]
    assert (frames[0].uri, frames[0].line) == (Path(__file__).as_uri(), declare.__code__.co_firstlineno + 1)
    assert frames[1].uri == frames[0].uri and all("/tests/" in each.uri for each in frames)
    assert resource._get_stack_trace is usual
