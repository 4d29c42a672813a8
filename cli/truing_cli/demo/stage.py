"""Runs the demo's commands in the sandbox, and shows them."""

import difflib
import re
import shlex
import textwrap
from collections.abc import Mapping
from pathlib import Path

from rich.console import Console
from rich.syntax import Syntax

from truing.errors import TruingError
from truing.testing import Sandbox

_DIAGNOSTIC = re.compile(r"^ *((?:error|warning): .*)", re.MULTILINE)
_COUNTS = re.compile(r"^Resources:\n((?: +.+\n)+)", re.MULTILINE)


class Stage:
    def __init__(self, sandbox: Sandbox, console: Console) -> None:
        self.sandbox = sandbox
        self._console = console
        self._scenes = 0
        self._program = ""
        self._folder = sandbox.directory
        self._env: dict[str, str] = {}

    def open_project(self, name: str, **env: str) -> Path:
        """Makes a project with the stack `dev`, in whose folder the next commands run."""
        self._folder, self._program = self.sandbox.directory / name, ""
        self._env = env | {"PULUMI_NON_INTERACTIVE": "true"}
        self._folder.mkdir()
        (self._folder / "Pulumi.yaml").write_text(f"name: {name}\nruntime: python\n")
        self.quietly("pulumi stack init dev")
        return self._folder

    def scene(self, title: str) -> None:
        self._scenes += 1
        self._console.print()
        self._console.rule(f"[bold]{self._scenes}. {title}", align="left")

    def say(self, text: str, *, style: str | None = None) -> None:
        """Breaks a long line between words, and keeps its indent."""
        indent = " " * (len(text) - len(text.lstrip(" -")))
        lines = textwrap.wrap(
            text, self._console.width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
        )
        self._console.out("\n".join(lines), style=style, highlight=False)

    def write_program(self, program: str) -> None:
        """Shows the first program whole, and each later one as an edit."""
        lines = difflib.unified_diff(self._program.splitlines(), program.splitlines(), n=0, lineterm="")
        edit = "\n".join(line for line in list(lines)[2:] if not line.startswith("@@"))
        shown, language = (edit, "diff") if self._program else (program.rstrip(), "python")
        self._console.print(Syntax(shown, language, theme="ansi_dark", word_wrap=True))
        self._program = program
        (self._folder / "__main__.py").write_text(program)

    def quietly(self, command: str) -> str:
        return self.sandbox.run(*shlex.split(command), cwd=self._folder, env=self._env).stdout

    def run(self, command: str, *, env: Mapping[str, str] | None = None, fails_with: str | None = None) -> None:
        """Raises unless the command succeeds, or fails with the expected words."""
        settings = [f"{name}={shlex.quote(value)}" for name, value in (env or {}).items()]
        self.say(f"$ {' '.join([*settings, command])}", style="bold cyan")
        with self._console.status("running"):
            result = self.sandbox.run(
                "sh", "-c", command, cwd=self._folder, env=self._env | dict(env or {}), check=False
            )
        printed = result.stdout + result.stderr
        failed = bool(result.returncode) != bool(fails_with) or (fails_with or "") not in printed
        for line in (_outcome(printed) if command.startswith("pulumi") and not failed else printed).splitlines():
            self.say(f"  {line}")
        if failed:
            raise TruingError(f"the demo stopped: `{command}` ended with status {result.returncode}, as shown above")


def _outcome(printed: str) -> str:
    """Pulumi's diagnostics and its count of resources. No flag of its own leaves out the lines about each step."""
    counts = [f"Resources: {', '.join(map(str.strip, each.splitlines()))}" for each in _COUNTS.findall(printed)]
    return "\n".join([*_DIAGNOSTIC.findall(printed), *counts])
