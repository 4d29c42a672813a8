"""`truing operator` as a measured process, with the options of its Deployment."""

import contextlib
import os
import re
import sys
import time
import urllib.request
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, Self

from benchmarks.measuring import Measured
from truing.testing import Sandbox
from truing.testing.ports import reserve_port
from truing.testing.waiting import eventually

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Scrape(NamedTuple):
    megabytes: float
    cpu_seconds: float
    longest_probe_seconds: float


class OperatorProcess(Measured):
    """Runs all controllers for one namespace, which also holds its Lease. `with` waits until it is ready."""

    def __init__(self, sandbox: Sandbox, namespace: str, *options: str) -> None:
        self._reservation = reserve_port()
        self._address = f"127.0.0.1:{self._reservation.getsockname()[1]}"
        self._work = sandbox.directory / f"work-{self._reservation.getsockname()[1]}"
        super().__init__(
            sandbox,
            *(sys.executable, "-m", "truing_cli", "operator", "--leader-elect", f"--lease-namespace={namespace}"),
            *(f"--namespaces={namespace}", f"--in-cluster-kube-providers={namespace}/here"),
            *("--allow-file-remotes", f"--work-folder={self._work}", f"--metrics-address={self._address}", *options),
        )

    def __enter__(self) -> Self:
        super().__enter__()
        eventually(self._is_ready, timeout=300)
        return self

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._reservation.close()

    def fetch(self, path: str) -> str:
        self.check_running()
        with _DIRECT.open(f"http://{self._address}{path}", timeout=60) as answer:
            return str(answer.read().decode())

    def runs(self) -> int:
        """How many reconciles have ended since its start. This costs it a scrape."""
        pattern = r"^controller_runtime_reconcile_total{.*} (.+)"
        return int(sum(map(float, re.findall(pattern, self.fetch("/metrics"), re.MULTILINE))))

    def errors(self) -> Counter[tuple[str, ...]]:
        """How many of those failed or stalled, by controller, outcome and reason."""
        pattern = r'^truing_reconcile_errors_total{controller="(.+)",outcome="(.+)",reason="(.+)"} (.+)'
        found = re.findall(pattern, self.fetch("/metrics"), re.MULTILINE)
        return Counter({tuple(cause): int(float(count)) for *cause, count in found})

    def topic_waits(self) -> dict[float, float]:
        """For each bound in seconds, how many runs of topics have waited no longer than that for a worker."""
        pattern = r'^workqueue_queue_duration_seconds_bucket{controller="rivventopic",le="(.+?)".*} (.+)'
        return {float(le): float(count) for le, count in re.findall(pattern, self.fetch("/metrics"), re.MULTILINE)}

    def shards(self) -> int:
        """How many it holds."""
        return len(re.findall(r'^leader_election_master_status{.*-shard-\d+"} 1', self.fetch("/metrics"), re.MULTILINE))

    def scrape(self) -> Scrape:
        """Asks for /healthz all the while, to see how long the event loop is held."""
        before = self.usage().cpu_seconds
        size = len(self.fetch("/metrics"))
        cpu, longest = self.usage().cpu_seconds - before, 0.0
        with ThreadPoolExecutor(1) as pool:
            scraping = pool.submit(self.fetch, "/metrics")
            while not (scraping.done() and longest):
                started = time.monotonic()
                self.fetch("/healthz")
                longest = max(longest, time.monotonic() - started)
            scraping.result()
        return Scrape(size / 2**20, cpu, longest)

    @property
    def descriptors(self) -> int:
        return len(list(Path(f"/proc/{self.pid}/fd").iterdir()))

    @property
    def work_megabytes(self) -> float:
        """Of disk blocks, since most of the files are small."""
        blocks = 0
        for folder, _, names in os.walk(self._work):
            for name in names:
                with contextlib.suppress(FileNotFoundError):
                    blocks += Path(folder, name).stat().st_blocks
        return blocks / 2048

    def _is_ready(self) -> bool:
        try:
            return bool(self.fetch("/readyz"))
        except OSError:
            return False
