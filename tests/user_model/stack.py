"""Runs the real Pulumi CLI on a sequence's stack, by itself or through `pulumi_truing.automation`."""

import os
import re
import shutil
import signal
import subprocess

import attrs
import semver
from pulumi import automation as pulumi_automation
from pulumi.automation.errors import create_command_error

from pulumi_truing import automation
from tests.user_model.source import PROJECT, STACK, source_of, urns_of
from tests.user_model.step import FAILED, GREEN, INTERRUPTED, REFUSED, Outcome
from tests.user_model.way import APPROVED_UP, PULUMI_UP

_SECONDS_FOR_A_RUN = 400
_PROGRESS = re.compile(r"truing:\S+ \S+ .*(creat|updat|delet|replac)(ing|ed)")


class EmptyStack:
    """A project and its backend, made once. To copy them is cheaper than `pulumi stack init`."""

    def __init__(self, sandbox):
        self.sandbox, self.folder = sandbox, sandbox.directory / "empty-stack"
        (self.folder / "state").mkdir(parents=True)
        (self.folder / "Pulumi.yaml").write_text(f"name: {PROJECT}\nruntime: python\n")
        sandbox.run("pulumi", "stack", "init", STACK, cwd=self.folder, env=_backend_in(self.folder))
        self.cli_version = semver.VersionInfo.parse(sandbox.run("pulumi", "version").stdout.strip().removeprefix("v"))


class Stack:
    def __init__(self, empty, site):
        self._sandbox, self._site, self._cli_version = empty.sandbox, site, empty.cli_version
        self._folder = shutil.copytree(empty.folder, empty.sandbox.directory / site.namespace)

    def run(self, program, way, after_report):
        """`after_report` is called between a report and the run that applies it."""
        (self._folder / "__main__.py").write_text(source_of(program, self._site))
        allowed = ",".join(self._site.prefix + name for name in way.allowed_by_variable)
        # Go's collector would run many times in the short life of each Pulumi process.
        env = _backend_in(self._folder) | {"TRUING_ALLOW_DATA_LOSS": allowed, "NO_COLOR": "1", "GOGC": "800"}
        targets = [urn for each in way.targets for urn in urns_of(each)]
        replaced = urns_of(way.replaces)[:1] if way.replaces else []
        if way.reports:
            options = {"target": targets, "replace": replaced} | ({} if way.refreshes else {"refresh": False})
            return self._run_truing(way, env, options, after_report)
        argv = ["pulumi", "--non-interactive", way.command.split()[1], "--yes", "--stack", STACK]
        argv += ["--skip-preview"] * (way.command != PULUMI_UP) + ["--continue-on-error"] * way.continues_on_error
        argv += ["--refresh"] * (way.refreshes and way.runs_program)
        argv += [f"--target={urn}" for urn in targets] + [f"--replace={urn}" for urn in replaced]
        if way.interruption:
            return self._interrupt(argv, env, way.interruption)
        result = self._sandbox.run(*argv, cwd=self._folder, env=env, check=False, timeout=_SECONDS_FOR_A_RUN)
        return Outcome(FAILED if result.returncode else GREEN, output=result.stdout + result.stderr)

    def _run_truing(self, way, env, options, after_report):
        # What the sandbox takes out of the environment must not come back with this process's own.
        env = dict.fromkeys(os.environ, "") | self._sandbox.env | env
        cli = _SandboxCli(self._sandbox, self._cli_version)
        stack = _LeanStack(pulumi_automation.LocalWorkspace(str(self._folder), env_vars=env, pulumi_command=cli))
        reports = []

        def on_plan(plan):
            reports.append(self._with_short_names(plan))
            if plan.complete and plan.risk < automation.Risk.REFUSED:
                after_report()

        try:
            approved = automation.preview(stack, **options) if way.command == APPROVED_UP else None
            automation.up(stack, approved=approved, on_plan=on_plan, **options)
        except automation.PlanError as error:
            return Outcome(REFUSED, reports[0], f"{type(error).__name__}: {error}")
        except automation.OperationFailed as error:
            return Outcome(FAILED, reports[0], str(error))
        return Outcome(GREEN, reports[0])

    def _with_short_names(self, plan):
        entries = list(plan.entries)
        for entry in plan.entries:  # one entry stands for both topics of a resource that is given another name
            renamings = [change for change in entry.changes if change.path == "name" and change.old]
            entries += [attrs.evolve(entry, name=change.old, changes=()) for change in renamings]
        entries = [attrs.evolve(each, name=each.name.rpartition(self._site.prefix)[2]) for each in entries]
        return attrs.evolve(plan, entries=tuple(entries))

    def _interrupt(self, argv, env, interruption):
        lines, progress = [], 0
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with self._sandbox.spawn(*argv, cwd=self._folder, env=env, **pipes) as process:
            for line in process.stdout:
                lines.append(line)
                if _PROGRESS.search(line) and (progress := progress + 1) == interruption.after_lines:
                    process.send_signal(signal.Signals[interruption.signal])
        # Pulumi can exit with 0 after a SIGINT between two deletes, so the code says nothing once the signal is sent.
        if progress < interruption.after_lines:
            return Outcome(FAILED if process.returncode else GREEN, output="".join(lines))
        if interruption.signal == "SIGKILL":  # it has left its lock
            self._sandbox.run("pulumi", "cancel", "--yes", "--stack", STACK, cwd=self._folder, env=env)
        return Outcome(INTERRUPTED, output="".join(lines))


class _SandboxCli(pulumi_automation.PulumiCommand):
    """Its processes end with the sandbox, and it does not ask for its version each time."""

    def __init__(self, sandbox, version):
        self._sandbox, self.command, self.version = sandbox, "pulumi", version

    def run(self, args, cwd, additional_env, on_output=None, on_error=None):
        env = {**additional_env, "PULUMI_AUTOMATION_API": "true"}
        argv = [self.command, "--non-interactive", *args]
        done = self._sandbox.run(*argv, cwd=cwd, env=env, check=False, timeout=_SECONDS_FOR_A_RUN)
        result = pulumi_automation.CommandResult(stdout=done.stdout, stderr=done.stderr, code=done.returncode)
        if done.returncode:
            raise create_command_error(result)
        return result


class _LeanStack(pulumi_automation.Stack):
    """Spares the CLI calls that select a stack, and that fetch its outputs and history after each `up`."""

    def __init__(self, workspace):
        self.name, self.workspace = STACK, workspace

    def outputs(self):
        return {}

    def info(self, show_secrets=True):
        return "unread"


def _backend_in(folder):
    return {"PULUMI_BACKEND_URL": (folder / "state").as_uri()}
