"""Keeps requests to one broker under its rate limit."""

import asyncio
import time

# Rivven allows an address 10,000 a second; this leaves room for a second process there.
FULL_RATE = 4000.0
_LOWEST_RATE = 5.0
_BURST_SECONDS = 0.1
_RECOVERY_SECONDS = 60.0


class Pacer:
    def __init__(self) -> None:
        self._rate = FULL_RATE
        self._next_turn = 0.0
        self._paused_until = 0.0

    async def turn(self) -> None:
        while True:
            now, pause = time.monotonic(), self._paused_until
            if now > pause + _RECOVERY_SECONDS:
                self._rate = FULL_RATE
            self._next_turn = max(self._next_turn, now - _BURST_SECONDS, pause) + 1 / self._rate
            if self._next_turn > now:
                await asyncio.sleep(self._next_turn - now)
            if self._paused_until == pause:  # Otherwise this turn was given at a rate that proved too high.
                return

    def back_off(self, seconds: float) -> None:
        """Pauses everyone, and slows down once for all the refusals of one burst."""
        now = time.monotonic()
        if now >= self._paused_until:
            self._rate = max(self._rate / 4, _LOWEST_RATE)
        self._paused_until = self._next_turn = max(self._paused_until, now + seconds)
