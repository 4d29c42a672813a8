"""Runs one of the programs as a stack, and measures each command's whole process tree."""

import json
import os
import secrets
import shlex
import sys
from pathlib import Path

import attrs

from benchmarks.measuring import BenchmarkError
from truing.testing import Sandbox

_HERE = Path(__file__).parent


@attrs.frozen
class Cost:
    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float


class Stack:
    """A project of its own, with a namespace of its own."""

    def __init__(self, sandbox: Sandbox, provider: str, topics: int, *, checkpoints: bool, wait: bool = False) -> None:
        self.provider, self.topics, self.checkpoints = provider, topics, checkpoints
        self.namespace = sandbox.new_namespace("bench")
        self._sandbox, self._name = sandbox, f"bench-{secrets.token_hex(4)}"
        self._folder = sandbox.directory / self._name
        self._folder.mkdir()
        (self._folder / "Pulumi.yaml").write_text(f"name: {self._name}\nruntime: python\n")
        (self._folder / "__main__.py").write_text(
            f"import programs\n\nprograms.declare({provider!r}, {topics}, {self.namespace!r}, wait={wait})\n"
        )
        floor = self._folder / "pulumi-resource-floor"
        floor.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, str(_HERE / "peers/floor.py")])} "$@"\n')
        floor.chmod(0o755)
        self._env = {"PYTHONPATH": str(_HERE / "peers"), "PATH": f"{self._folder}{os.pathsep}{sandbox.env['PATH']}"}
        if not checkpoints:
            self._env |= {"PULUMI_SKIP_CHECKPOINTS": "true", "PULUMI_EXPERIMENTAL": "true"}
        sandbox.run("pulumi", "stack", "init", "dev", cwd=self._folder, env=self._env)

    @property
    def state_bytes(self) -> int:
        return (self._sandbox.directory / "pulumi-state/.pulumi/stacks" / self._name / "dev.json").stat().st_size

    def measure(self, command: str, *flags: str) -> Cost:
        confirmed = ("--expect-no-changes",) if command == "preview" else ("--yes", "--skip-preview")
        argv = [sys.executable, str(_HERE / "process_tree.py"), "pulumi", command, "--non-interactive", *confirmed]
        result = self._sandbox.run(*argv, *flags, cwd=self._folder, env=self._env, check=False, timeout=7200)
        if result.returncode:
            raise BenchmarkError(f"{command} failed for {self.provider}:\n{result.stderr[-3000:]}")
        if command in ("up", "destroy") and self.provider != "floor":
            listed = self._sandbox.kubectl("get", "rivventopics", "-n", self.namespace, "-o", "name").split()
            if len(listed) != (self.topics if command == "up" else 0):
                raise BenchmarkError(f"{command} left {len(listed)} of {self.topics} topics for {self.provider}")
        print(result.stderr.splitlines()[-1], file=sys.stderr)
        return Cost(**json.loads(result.stdout))
