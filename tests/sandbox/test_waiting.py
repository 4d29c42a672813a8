import pytest

from truing.testing.waiting import async_eventually, eventually


def slow_check():
    outcomes = iter([None, AssertionError("not yet"), [], "done"])

    def check():
        if isinstance(outcome := next(outcomes), Exception):
            raise outcome
        return outcome

    return check


def test_eventually_outlasts_false_values_and_failed_assertions():
    assert eventually(slow_check()) == "done"


async def test_async_eventually_takes_plain_and_asynchronous_checks():
    check = slow_check()

    async def async_check():
        return check()

    assert await async_eventually(slow_check()) == "done"
    assert await async_eventually(async_check) == "done"


async def test_a_timeout_says_what_was_last_seen():
    def failing():
        raise AssertionError("phase is Pending")

    with pytest.raises(AssertionError, match="phase is Pending"):
        eventually(failing, timeout=0.02)
    with pytest.raises(AssertionError, match=r"still \[\] after 0.02 s"):
        await async_eventually(list, timeout=0.02)


def test_other_errors_pass_at_once():
    with pytest.raises(ZeroDivisionError):
        eventually(lambda: 1 / 0)


def test_an_asynchronous_check_is_not_taken_for_true():
    async def never():
        return False

    with pytest.raises(TypeError, match="async_eventually"):
        eventually(never)
