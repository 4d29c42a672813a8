"""Runs the demo's commands in the sandbox, and shows them."""

import difflib
import re
import shlex
import textwrap
from collections.abc import Mapping

from rich.console import Console
from rich.syntax import Syntax

from truing.errors import TruingError
from truing.testing import Sandbox

_PROGRESS = re.compile(r"^@ |pulumi:pulumi:Stack shop-dev| (creating|updating|deleting) \(|\S  error: ")


class Stage:
    def __init__(self, sandbox: Sandbox, console: Console) -> None:
        self.sandbox = sandbox
        self._console = console
        self._scenes = 0
        self._program = ""
        self._folder = sandbox.directory / "shop"
        self._folder.mkdir()
        (self._folder / "Pulumi.yaml").write_text("name: shop\nruntime: python\n")
        self._env = {"GIT_URL": (self._folder / "mirror.git").as_uri(), "PULUMI_NON_INTERACTIVE": "true"}

    def scene(self, title: str) -> None:
        self._scenes += 1
        self._console.print()
        self._console.rule(f"[bold]{self._scenes}. {title}", align="left")

    def say(self, text: str, *, style: str | None = None) -> None:
        self._console.print(text, style=style, markup=False, highlight=False, soft_wrap=True)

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
        self.say(f"\n$ {' '.join([*settings, command])}", style="bold cyan")
        with self._console.status("running"):
            result = self.sandbox.run(
                *shlex.split(command), cwd=self._folder, env=self._env | dict(env or {}), check=False
            )
        printed = result.stdout + result.stderr
        self.say(textwrap.indent(_without_progress(printed).strip("\n"), "  "))
        if bool(result.returncode) != bool(fails_with) or (fails_with or "") not in printed:
            raise TruingError(f"the demo stopped: `{command}` ended with status {result.returncode}, as shown above")


def _without_progress(printed: str) -> str:
    """With no terminal, Pulumi also prints a line as each step begins, and each diagnostic twice."""
    return "\n".join(line for line in printed.splitlines() if not _PROGRESS.search(line))
