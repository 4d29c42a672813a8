import asyncio

import pytest

from truing.brokers.batching import MAX_BATCH, Batcher


@pytest.fixture
def sent():
    return []


@pytest.fixture
def batcher(sent):
    async def send(questions):
        sent.append(questions)
        await asyncio.sleep(0)
        if "fatal" in questions:
            raise OSError("all is lost")
        return {key: ValueError(key) if key == "bad" else (key, len(sent)) for key in questions}

    return Batcher(send)


async def test_callers_share_requests_of_bounded_size(batcher, sent):
    answers = await asyncio.gather(*(batcher.ask(n, None) for n in range(MAX_BATCH + 1)))
    assert [key for key, _ in answers] == list(range(MAX_BATCH + 1))
    assert [len(batch) for batch in sent] == [MAX_BATCH, 1]


async def test_reads_of_one_key_share_an_answer_and_writes_go_in_order(batcher, sent):
    assert await asyncio.gather(batcher.ask("a", None), batcher.ask("a", None)) == [("a", 1)] * 2
    await asyncio.gather(batcher.ask("a", "first"), batcher.ask("a", "first"), batcher.ask("a", "last"))
    assert sent[1:] == [{"a": "first"}, {"a": "first"}, {"a": "last"}]


async def test_a_failure_reaches_those_it_is_about_and_no_later_caller(batcher):
    bad, good = await asyncio.gather(batcher.ask("bad", None), batcher.ask("good", None), return_exceptions=True)
    assert (type(bad), good) == (ValueError, ("good", 1))
    both = await asyncio.gather(batcher.ask("fatal", None), batcher.ask("good", None), return_exceptions=True)
    assert [type(each) for each in both] == [OSError, OSError]
    assert await batcher.ask("good", None) == ("good", 3)


async def test_a_cancelled_write_is_not_sent(batcher, sent):
    cancelled = asyncio.create_task(batcher.ask("a", "write"))
    await asyncio.sleep(0)
    cancelled.cancel()
    await batcher.ask("b", "write")
    assert sent == [{"b": "write"}]
