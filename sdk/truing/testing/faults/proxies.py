"""One seed's proxies, on a thread of their own, so that they serve sync tests, async tests and other processes."""

import asyncio
import concurrent.futures
import os
import secrets
import tempfile
import threading
from collections.abc import Coroutine, Iterable, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

from truing.brokers.access import Address
from truing.kube import Connection
from truing.testing.errors import SandboxError
from truing.testing.faults.api_proxy import ApiProxy
from truing.testing.faults.broker_protocols import BrokerProtocol, Kafka, Rivven
from truing.testing.faults.broker_proxy import BrokerProxy
from truing.testing.faults.injector import Fault, Injected, Injector

SEED_VARIABLE = "TRUING_FAULT_SEED"
_FAULTS_SHOWN = 20

T = TypeVar("T")


class Faults:
    """Use it in a `with` statement. An exception that leaves the block gains a note with the seed and the last faults.

    Each request and each watch event meets one of `kinds` with the chance `rate`. A delay lasts up to `delay` seconds,
    and a stalled watch stays open for `stall`. With no `seed`, it is $TRUING_FAULT_SEED, or else a new one.
    """

    def __init__(
        self,
        seed: int | None = None,
        *,
        rate: float = 0.1,
        kinds: Iterable[Fault] = Fault,
        delay: float = 0.5,
        stall: float = 2.0,
    ) -> None:
        kinds = list(kinds)
        if not all(isinstance(each, Fault) for each in kinds):
            raise SandboxError(f"kinds must be members of Fault, such as Fault.LOST_REPLY, not {kinds}")
        if not (delay >= 0 and stall >= 0):
            raise SandboxError(f"delay and stall must be 0 seconds or more, not {delay} and {stall}")
        self._seed_was_given = seed is not None
        self._injector = Injector(_ambient_seed() if seed is None else seed, 0, kinds, delay, stall)
        self.rate = rate
        self._proxies: list[ApiProxy | BrokerProxy] = []
        self._loop: asyncio.AbstractEventLoop | None = None

    @property
    def seed(self) -> int:
        return self._injector.seed

    @property
    def rate(self) -> float:
        """Set it to 0 to let the system recover. Delays and stalls that have begun run their course."""
        return self._injector.rate

    @rate.setter
    def rate(self, rate: float) -> None:
        if not 0 <= rate <= 1:
            raise SandboxError(f"rate is a chance from 0 to 1, not {rate}")
        self._injector.rate = rate

    @property
    def injected(self) -> list[Injected]:
        """Each `fault` so far, with the `request` that met it."""
        return list(self._injector.injected)

    @property
    def writes(self) -> list[str]:
        """The writes that were passed on to a server, without dry runs, Events and Leases."""
        return list(self._injector.writes)

    def api_server(self, kubeconfig: str | Path) -> Path:
        """A kubeconfig for the same user and namespace, which leads through a new proxy."""
        text = self._call(self._start_api_proxy(Connection.load(kubeconfig)))
        path = Path(self._folder.name, f"kubeconfig-{len(self._proxies)}")
        path.write_text(text)
        return path

    def brokers(self, addresses: Sequence[str]) -> list[str]:
        """An address through a new proxy for each broker of one cluster. Name all of Kafka's, as it advertises them."""
        if isinstance(addresses, str):
            raise SandboxError(f"brokers takes a list of addresses: [{addresses!r}]")
        return self._call(self._start_broker_proxies([Address.parse(each) for each in addresses]))

    def kill_after(self, writes: int) -> concurrent.futures.Future[str]:
        """Lets that many more writes take effect. The last gets no answer, and nothing else passes until `revive`.

        The future then holds that write, and it is for the caller to end the client.
        """
        if writes < 1:
            raise SandboxError(f"a client can be killed after 1 write or more, not after {writes}")
        death: concurrent.futures.Future[str] = concurrent.futures.Future()
        self._call(self._arm(writes, death))
        return death

    def revive(self) -> None:
        """Closes every connection and serves new ones. A kill that has not come yet is cancelled."""
        self._call(self._revive())

    def __enter__(self) -> Self:
        if self._loop:
            raise SandboxError("these Faults are already in use")
        self._folder = tempfile.TemporaryDirectory(prefix="truing-faults-")
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="fault proxies", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if loop := self._loop:
            self._call(self._close())
            self._loop = None
            loop.call_soon_threadsafe(loop.stop)
            self._thread.join()
            loop.close()
            self._folder.cleanup()
        if error is not None:
            error.add_note(self._account())

    def _account(self) -> str:
        replay = f"pass seed={self.seed}" if self._seed_was_given else f"run again with {SEED_VARIABLE}={self.seed}"
        injected = self.injected
        lines = [f"Fault seed {self.seed}. To replay it, {replay}. Faults injected: {len(injected)}."]
        lines += ["  ..."] * (len(injected) > _FAULTS_SHOWN)
        return "\n".join(lines + [f"  {fault.value}: {request}" for fault, request in injected[-_FAULTS_SHOWN:]])

    def _call(self, work: Coroutine[Any, Any, T]) -> T:
        if self._loop is None:
            work.close()
            raise SandboxError("the proxies are not running: use Faults in a `with` statement")
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _start_api_proxy(self, connection: Connection) -> str:
        proxy = ApiProxy(self._injector, connection)
        kubeconfig = await proxy.start()
        self._proxies.append(proxy)
        return kubeconfig

    async def _start_broker_proxies(self, addresses: list[Address]) -> list[str]:
        ports: dict[tuple[str, int], int] = {}
        proxied = []
        for scheme, host, port in addresses:
            if scheme == "kafka" and host not in ("127.0.0.1", "localhost"):
                raise SandboxError(f"Kafka must advertise 127.0.0.1 or localhost to be proxied, not {host}")
            protocol: BrokerProtocol = Kafka(ports) if scheme == "kafka" else Rivven()
            number = sum(isinstance(each, BrokerProxy) for each in self._proxies)
            proxy = BrokerProxy(self._injector, f"broker {number}", host, port, protocol)
            ports[host, port] = own = await proxy.start()
            self._proxies.append(proxy)
            proxied.append(f"{'kafka://' if scheme == 'kafka' else ''}127.0.0.1:{own}")
        return proxied

    async def _arm(self, writes: int, death: concurrent.futures.Future[str]) -> None:
        self._injector.arm(writes, death)

    async def _revive(self) -> None:
        await self._injector.finish_write()
        for proxy in self._proxies:
            proxy.sever()
        await asyncio.sleep(0.01)  # for what the old connections had under way to be cancelled
        self._injector.disarm()

    async def _close(self) -> None:
        self._injector.disarm()
        while self._proxies:
            await self._proxies.pop().close()
        for task in (left := asyncio.all_tasks() - {asyncio.current_task()}):
            task.cancel()
        await asyncio.gather(*left, return_exceptions=True)
        await asyncio.get_running_loop().shutdown_asyncgens()
        await asyncio.get_running_loop().shutdown_default_executor()


def _ambient_seed() -> int:
    if not (text := os.environ.get(SEED_VARIABLE, "").strip()):
        return secrets.randbelow(10**9)
    try:
        return int(text)
    except ValueError:
        raise SandboxError(f"{SEED_VARIABLE} must be a whole number, not {text!r}") from None
