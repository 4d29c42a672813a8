"""`truing restore` against `kubectl apply` of the same folder, and against itself at ten times the size.

The folder has equally many ConfigMaps, Services, ServiceAccounts and Deployments, and no Secret, which kubectl could
not decrypt. The figures are medians of three runs in turn, but the large size runs once.
"""

import asyncio
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measuring import BenchmarkError, Report, Target, Usage, scaled
from benchmarks.measuring.git import git
from truing.kube import Client, Connection, Json
from truing.testing import Sandbox
from truing_controllers.mirror.yaml_writing import dump

ROUNDS = 3
OBJECTS_IN_A_NAMESPACE = 500

_TYPES = (("v1", "ConfigMap"), ("v1", "Service"), ("v1", "ServiceAccount"), ("apps/v1", "Deployment"))
_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
# Only a parent can learn the CPU and the peak memory of a program that has ended, with those of its Git processes.
_PARENT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


def run(scale: float) -> Report:
    small, large = scaled(2_000, scale), scaled(20_000, scale)
    commands = {
        "truing": ("truing", "restore", "live"),
        "kubectl": ("kubectl", "apply", "--server-side", "-R", "-f", "live"),
    }
    runs: dict[str, list[Usage]] = {name: [] for name in commands}
    with Sandbox(brokers=0, operator=False) as sandbox, tempfile.TemporaryDirectory() as scratch:
        for number in range(ROUNDS):  # in turns, so that other load on the machine falls on both alike
            for name, command in commands.items():
                runs[name].append(_measure(sandbox, Path(scratch, f"{name}-{number}"), small, command))
        big = _measure(sandbox, Path(scratch, "large"), large, commands["truing"])
    ours, theirs = (_median(runs[name]) for name in commands)
    rows = [("truing restore", small, ours), ("kubectl apply", small, theirs), ("truing restore", large, big)]
    return Report(
        "Restoring",
        ("Command", "Objects", "Time, s", "CPU, s", "Peak memory, MB"),
        [(name, count, each.wall_seconds, each.cpu_seconds, each.peak_megabytes) for name, count, each in rows],
        [
            Target(f"Time for {small:,}, against kubectl", ours.wall_seconds / theirs.wall_seconds, at_most=1),
            Target(f"CPU for {large:,}, against {small:,}", big.cpu_seconds / ours.cpu_seconds, at_most=12),
            Target(f"Memory for {large:,}, against {small:,}", big.peak_megabytes / ours.peak_megabytes, at_most=12),
        ],
    )


def _median(runs: list[Usage]) -> Usage:
    figures = ((each.cpu_seconds, each.peak_megabytes, each.wall_seconds) for each in runs)
    return Usage(*map(statistics.median, zip(*figures, strict=True)))


def _measure(sandbox: Sandbox, clone: Path, count: int, command: tuple[str, ...]) -> Usage:
    """Into namespaces that are named after the clone, and do not exist yet."""
    _write_folder(clone, count)
    started = time.perf_counter()
    cpu, memory = sandbox.run(sys.executable, "-c", _PARENT, *command, cwd=clone).stdout.split()
    seconds = time.perf_counter() - started
    if (found := asyncio.run(_count(sandbox, clone.name))) != count:
        raise BenchmarkError(f"{command[0]} left {found} of {count} objects")
    return Usage(float(cpu), float(memory), seconds)


def _write_folder(clone: Path, count: int) -> None:
    """In the mirror's layout and spelling. kubectl reads `_cluster` first, so it too can create the namespaces."""
    files = {}
    for number in range(count):
        namespace = f"{clone.name}-{number // OBJECTS_IN_A_NAMESPACE}"
        api_version, kind = _TYPES[number % len(_TYPES)]
        name = f"app-{number // len(_TYPES)}"
        metadata = {"name": name, "namespace": namespace, "labels": {"run": clone.name}}
        head = {"apiVersion": api_version, "kind": kind, "metadata": metadata}
        files[f"{namespace}/{api_version.rpartition('/')[0]}/{kind.lower()}s/{name}.yaml"] = head | _content(kind, name)
        own = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}
        files[f"_cluster/namespaces/{namespace}.yaml"] = own
    for path, manifest in files.items():
        (file := clone / "live" / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(dump(manifest))
    git(clone, "init", "--quiet")
    git(clone, "add", "--all")
    git(clone, "-c", "gc.auto=0", "commit", "--quiet", "--message=snapshot")
    git(clone, "gc", "--quiet")  # as a clone has it


def _content(kind: str, name: str) -> Json:
    labels = {"app": name}
    container = {"name": "app", "image": f"registry.example.com/{name}:1.2.3", "ports": [{"containerPort": 8080}]}
    container |= {"envFrom": [{"configMapRef": {"name": name}}], "resources": {"requests": {"cpu": "100m"}}}
    template = {"metadata": {"labels": labels}, "spec": {"serviceAccountName": name, "containers": [container]}}
    return {
        "ConfigMap": {"data": {f"key-{number}": f"a value of some length, number {number}" for number in range(8)}},
        "Service": {"spec": {"selector": labels, "ports": [{"port": 80, "protocol": "TCP", "targetPort": 8080}]}},
        "ServiceAccount": {"automountServiceAccountToken": False},
        "Deployment": {"spec": {"replicas": 2, "selector": {"matchLabels": labels}, "template": template}},
    }[kind]


async def _count(sandbox: Sandbox, label: str) -> int:
    async with Client(Connection.load(sandbox.kubeconfig)) as client:
        paths = [(await client.resource_for(*each)).path() for each in _TYPES]
        query = {"labelSelector": f"run={label}"}
        pages = [await client.request("GET", path, query=query, accept=_METADATA_ONLY) for path in paths]
    return sum(len(page["items"] or ()) for page in pages)
