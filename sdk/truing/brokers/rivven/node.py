"""One broker: keeps a connection to it, and sends a request again when that is safe."""

import asyncio
import copy
import time
from typing import cast

from truing.brokers.access import BrokerAccess
from truing.brokers.errors import (
    AuthenticationFailed,
    BrokerError,
    BrokerRefused,
    BrokerUnreachable,
    ProtocolError,
    printable,
)
from truing.brokers.rivven import messages as wire
from truing.brokers.rivven.connection import Connection, Lost, NotApplied
from truing.brokers.rivven.opening import TooFast, check_rate, not_rivven, open_connection, unreachable
from truing.brokers.rivven.pacing import Pacer

_MAX_IN_FLIGHT = 128
_MAX_ATTEMPTS = 12
_MAX_LOST_REPLIES = 3
_LOGIN_PAUSE_SECONDS = 5.0
_SESSION_OVER = ("SESSION_EXPIRED", "INVALID_SESSION", "AUTHENTICATION_REQUIRED")


class Refusal(BrokerRefused):
    """An Error reply. `repeated` says that an earlier try, whose reply was lost, may have been carried out."""

    text = ""
    repeated = False


class OutcomeUnknown(BrokerUnreachable):
    """A request was sent and never answered."""


class Node:
    def __init__(self, address: str, access: BrokerAccess, timeout: float) -> None:
        self.address = address
        self._access = access
        self._timeout = timeout
        self._grace = timeout / 10
        self._slots = asyncio.Semaphore(_MAX_IN_FLIGHT)
        self._pacer = Pacer()
        self._connection: Connection | None = None
        self._opening: asyncio.Task[Connection | BrokerError | TooFast] | None = None
        self._opening_since = 0.0
        self._slow_failure: BrokerError | None = None
        self._refused_login: tuple[float, BrokerError] | None = None
        self._closed = False

    async def ask(self, request: wire.Request[wire.R], *, repeatable: bool = True) -> wire.R:
        """The reply. A request that is not `repeatable` is sent again only if it was certainly not carried out."""
        lost = 0
        why = ""
        async with self._slots:
            for _ in range(_MAX_ATTEMPTS):
                try:
                    reply = await self._attempt(request)
                except NotApplied as error:
                    why = str(error)
                except TooFast as error:
                    if error.seconds > self._timeout:
                        message = f"broker {self.address} throttles us for {error.seconds:g} s: try again later"
                        raise BrokerRefused(message, self.address) from None
                    why = "it keeps limiting our request rate"
                    self._pacer.back_off(error.seconds)
                except Lost:
                    lost += 1
                    if not repeatable or lost == _MAX_LOST_REPLIES:
                        raise self._unanswered(f"it closed the connection during {type(request).__name__}") from None
                else:
                    if isinstance(reply, wire.Error):
                        raise self._refusal(request, reply.message, repeated=lost > 0)
                    return cast(wire.R, reply)
        raise unreachable(self.address, why)

    async def _attempt(self, request: wire.Request[wire.R]) -> wire.Reply:
        await self._pacer.turn()
        connection = await self._connected()
        try:
            reply = await connection.send(request)
        except TimeoutError:
            self._slow_failure = unreachable(self.address, f"no answer within {self._timeout:g} s")
            raise OutcomeUnknown(str(self._slow_failure), self.address) from None
        except ProtocolError as error:
            raise not_rivven(self.address, error) from None
        check_rate(connection, reply)
        if isinstance(reply, wire.Error) and reply.message.startswith(_SESSION_OVER):
            ended = NotApplied("it keeps ending our session")  # All that is queued behind is turned away too.
            connection.end(ended)
            raise ended
        return reply

    def _unanswered(self, why: str) -> OutcomeUnknown:
        return OutcomeUnknown(str(unreachable(self.address, why)), self.address)

    def _refusal(self, request: object, text: str, *, repeated: bool) -> Refusal:
        refusal = Refusal(f"broker {self.address} refused {type(request).__name__}: {printable(text)}", self.address)
        refusal.text, refusal.repeated = text, repeated
        return refusal

    async def _connected(self) -> Connection:
        """All callers share one attempt to connect. After a slow failure they wait only for the start of the next."""
        self._check_open()
        if self._connection and not self._connection.ended:
            return self._connection
        now = time.monotonic()
        if self._refused_login and now < self._refused_login[0]:  # Rivven locks out an address that keeps failing.
            raise copy.copy(self._refused_login[1])
        if self._opening is None or self._opening.done():
            self._opening, self._opening_since = asyncio.create_task(self._open()), now
        opening, failure = self._opening, self._slow_failure
        await asyncio.wait([opening], timeout=max(self._opening_since + self._grace - now, 0) if failure else None)
        self._check_open()
        outcome = failure if failure and not opening.done() else opening.result()
        if isinstance(outcome, Exception):
            raise copy.copy(outcome)
        return outcome

    async def _open(self) -> Connection | BrokerError | TooFast:
        started = time.monotonic()
        try:
            self._connection = await open_connection(self.address, self._access, self._timeout)
        except TooFast as error:
            self._slow_failure = None
            return error
        except BrokerError as error:
            now = time.monotonic()
            self._slow_failure = error if now - started > self._grace else None
            if isinstance(error, AuthenticationFailed):
                self._refused_login = (now + _LOGIN_PAUSE_SECONDS, error)
            return error
        self._slow_failure = None
        return self._connection

    def _check_open(self) -> None:
        if self._closed:
            raise BrokerError(f"the client for broker {self.address} is closed", self.address)

    async def close(self) -> None:
        self._closed = True
        if self._opening and self._opening.cancel():
            await asyncio.wait([self._opening])
        if self._connection:
            self._connection.end(BrokerError(f"the client for broker {self.address} was closed", self.address))
        await asyncio.sleep(0)  # The transport closes its socket on the loop's next turn.
