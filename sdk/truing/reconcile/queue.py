"""Decides which key runs next. It knows nothing of Kubernetes."""

import asyncio
from collections import Counter, deque
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from truing.reconcile.errors import require_positive

K = TypeVar("K", bound=Hashable)


class WorkQueue(Generic[K]):
    """Hands keys to workers, which call `get` and then `done`.

    A key waits at most once, and is never out twice at a time; one that is added while it is out waits again after
    `done`. Groups take turns, and each has at most `group_limit` keys out.
    """

    def __init__(
        self,
        *,
        group_of: Callable[[K], Hashable] | None = None,
        group_limit: int | None = None,
        on_start: Callable[[float], None] | None = None,
    ) -> None:
        require_positive(group_limit=group_limit)
        self._loop = asyncio.get_running_loop()
        self._group_of = group_of
        self._group_limit = group_limit or float("inf")
        self._on_start = on_start
        self._waiting: dict[K, float] = {}
        self._lines: dict[Hashable, deque[K]] = {}
        self._open_groups: dict[Hashable, None] = {}  # in turn order: those with a line and room to run
        self._out: dict[K, tuple[Hashable, float]] = {}
        self._out_by_group: Counter[Hashable] = Counter()
        self._timers: dict[K, asyncio.TimerHandle] = {}
        self._idle: deque[asyncio.Future[None]] = deque()
        self._closed = False
        self.added = 0

    def __len__(self) -> int:
        return len(self._waiting)

    def __contains__(self, key: K) -> bool:
        return key in self._waiting

    def add(self, key: K) -> None:
        if self._closed or key in self._waiting:
            return
        self.added += 1
        self._waiting[key] = self._loop.time()
        if key not in self._out:
            self._line_up(key)

    def add_after(self, key: K, seconds: float) -> None:
        """Of two timers for a key the earlier stands. Handing the key out, for whatever cause, cancels its timer."""
        if self._closed:
            return
        due = self._loop.time() + seconds
        if timer := self._timers.get(key):
            if timer.when() <= due:
                return
            timer.cancel()
        self._timers[key] = self._loop.call_at(due, self._ring, key)

    async def get(self) -> K | None:
        """The next key, or None once the queue is closed."""
        while not self._open_groups and not self._closed:
            turn = self._loop.create_future()
            self._idle.append(turn)
            try:
                await turn
            except asyncio.CancelledError:
                if turn in self._idle:
                    self._idle.remove(turn)
                self._wake_one()  # it may have been the one that was woken
                raise
        if self._closed:
            return None
        group = next(iter(self._open_groups))
        del self._open_groups[group]
        key = self._lines[group].popleft()
        if not self._lines[group]:
            del self._lines[group]
        now, since = self._loop.time(), self._waiting.pop(key)
        self._out[key] = group, now
        self._out_by_group[group] += 1
        self._offer(group)
        self._wake_one()
        if timer := self._timers.pop(key, None):
            timer.cancel()
        if self._on_start:
            self._on_start(now - since)
        return key

    def done(self, key: K) -> None:
        group, _ = self._out.pop(key)
        self._out_by_group[group] -= 1
        if not self._out_by_group[group]:
            del self._out_by_group[group]
        self._offer(group)
        self._wake_one()
        if key in self._waiting:
            self._line_up(key)

    def close(self) -> None:
        """Hands out nothing more. Keys that are out can still be marked done."""
        self._closed = True
        while self._timers:
            self._timers.popitem()[1].cancel()
        while self._idle:
            self._wake_one()

    def running_for(self) -> list[float]:
        """For each key that is out, the seconds since it was handed out."""
        now = self._loop.time()
        return [now - started for _, started in self._out.values()]

    def _ring(self, key: K) -> None:
        del self._timers[key]
        self.add(key)

    def _line_up(self, key: K) -> None:
        group = self._group_of(key) if self._group_of else None
        self._lines.setdefault(group, deque()).append(key)
        self._offer(group)
        self._wake_one()

    def _offer(self, group: Hashable) -> None:
        if group in self._lines and self._out_by_group[group] < self._group_limit:
            self._open_groups[group] = None

    def _wake_one(self) -> None:
        """One is enough, since each worker that takes a key wakes the next."""
        while self._idle and (self._open_groups or self._closed):
            if not (turn := self._idle.popleft()).done():
                turn.set_result(None)
                return
