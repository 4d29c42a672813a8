"""Opens the stack that the Pulumi CLI would use."""

import importlib
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from truing.errors import TruingError

if TYPE_CHECKING:
    from pulumi.automation import Stack


def open_stack(directory: Path, name: str | None) -> "Stack":
    """Pulumi itself looks for the project and the stack. Unlike `select_stack`, this leaves the user's selection."""
    if shutil.which("pulumi") is None:
        raise TruingError("the Pulumi CLI is not on PATH; install it, or run this under `truing sandbox run --`")
    argv = ["pulumi", "--non-interactive", "--color=never", "--fully-qualify-stack-names", "stack", "--show-name"]
    with subprocess.Popen(
        [*argv, f"--stack={name}"] if name else argv,
        cwd=directory,
        env={**os.environ, "PULUMI_SKIP_UPDATE_CHECK": "true"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    ) as asking:
        from pulumi import automation  # while the CLI answers

        class Workspace(automation.LocalWorkspace):
            def select_stack(self, stack_name: str) -> None:
                pass

        try:
            with ThreadPoolExecutor(1) as thread:
                opening = thread.submit(Workspace, work_dir=str(directory.resolve()))  # it asks the CLI for its version
                importlib.import_module("pulumi_truing.automation")  # which every caller needs next
                workspace = opening.result()
        except (automation.InvalidVersionError, subprocess.CalledProcessError) as error:
            raise TruingError(f"the Pulumi CLI cannot be used: {error}") from None
        found, complaint = asking.communicate()
    if asking.returncode or not found.strip():
        raise TruingError(complaint.strip().removeprefix("error: ") or "Pulumi found no stack; name one with --stack")
    return automation.Stack.select(found.split()[-1], workspace)
