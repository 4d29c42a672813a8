"""Watch events per CPU second: the same stream of ConfigMaps, read in five ways.

Each reader takes 5,000 objects from one watch, in a process of its own. The figure is the best of 12 rounds.
"""

import sys

from benchmarks.measuring import Report, Target, create_all, scaled
from benchmarks.measuring.processes import ROOT
from truing.kube import CONFIG_MAPS
from truing.testing import Sandbox

BARE, KEEPING = "Bare aiohttp loop", "Bare aiohttp loop that keeps the objects"
CLIENT, CACHE, OFFICIAL = "`Client.watch`", "`Cache`", "Official `Watch` (async)"
READERS = {BARE: "bare", CLIENT: "client", KEEPING: "bare_keeping", CACHE: "cache", OFFICIAL: "official"}


def run(scale: float) -> Report:
    count = scaled(5000, scale)
    with Sandbox(brokers=0, crds=[], operator=False) as sandbox:
        namespace = sandbox.new_namespace()
        data = {f"key-{n}": "v" * 40 for n in range(5)}
        metadata = {"namespace": namespace, "labels": {"app": "shop"}}
        create_all(
            sandbox, CONFIG_MAPS, ({"metadata": {"name": f"c{n}", **metadata}, "data": data} for n in range(count))
        )
        rates = dict.fromkeys(READERS, 0.0)
        for _ in range(3):  # in turns, so that a change in the machine's load falls on all alike
            for name, reader in READERS.items():
                argv = (sys.executable, "-m", "benchmarks.watch_events.readers", reader, namespace, str(count))
                rates[name] = max(rates[name], float(sandbox.run(*argv, cwd=ROOT).stdout))
    return Report(
        f"Watch events: {count:,} ConfigMaps",
        ("Reader", "Events per CPU second"),
        list(rates.items()),
        [
            Target(f"{CLIENT} to the bare loop", rates[CLIENT] / rates[BARE], at_least=0.85),
            Target(f"{CLIENT} to the official `Watch`", rates[CLIENT] / rates[OFFICIAL], at_least=2),
            Target(f"{CACHE} to the bare loop that keeps them", rates[CACHE] / rates[KEEPING], at_least=0.85),
            Target(f"{CACHE} to the official `Watch`", rates[CACHE] / rates[OFFICIAL], at_least=2),
        ],
    )
