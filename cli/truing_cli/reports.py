"""What `preview`, `drift`, `up` and `destroy` share: their options, printing, posting and exit codes."""

import functools
import os
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, NamedTuple

import click

from truing.errors import TruingError
from truing.kinds.risk import Risk
from truing_cli.stacks import Choice

if TYPE_CHECKING:
    from pulumi_truing.automation import Entry, Report

Command = Callable[..., None]
Service = Literal["github", "gitlab", "gitea"]

FAILED, REFUSED = 1, 2
_FAIL_ON: dict[str, Callable[["Entry"], object]] = {
    "data-loss": lambda entry: entry.risk >= Risk.DATA_LOSS,
    "unread": lambda entry: _may_lose_unread(entry),
    "access-loss": lambda entry: entry.impact and entry.impact.may_lose_access,
    "unchecked": lambda entry: entry.impact and entry.impact.unchecked,
    "caution": lambda entry: entry.risk >= Risk.CAUTION,
    "write": lambda entry: entry.writes,
    "change": lambda entry: True,
}


class Output(NamedTuple):
    """Where the report goes, and in which form. The JSON of a `single` stack is that of its plan."""

    form: str = "text"
    single: bool = True
    service: Service | None = None
    commit: str | None = None
    number: int | None = None


def common_options(command: Command) -> Command:
    """The command gets them as `choice`, `target` and `output`."""
    folder = click.Path(exists=True, file_okay=False, path_type=Path)
    formats, services = click.Choice(["text", "markdown", "json"]), click.Choice(["github", "gitlab", "gitea"])

    @click.option("-C", "--cwd", "folders", type=folder, multiple=True, help="Run as if in this folder. Repeatable.")
    @click.option(
        "-s",
        "--stack",
        "names",
        metavar="NAME",
        multiple=True,
        help="A stack; by default the selected one. Repeatable.",
    )
    @click.option("--all", "is_all", is_flag=True, help="Every project below the folder, with all or the named stacks.")
    @click.option("--target", metavar="URN", multiple=True, help="Only this resource. Repeatable.")
    @click.option("--format", "form", type=formats, default="text", help="The report's form.")
    @click.option(
        "--comment",
        "service",
        type=services,
        help="Also keep the report as a comment on the CI job's pull request, and as the job's summary.",
    )
    @click.option("--commit", metavar="SHA", help="The commit, for --comment; by default the job's.")
    @click.option(
        "--pull-request",
        "number",
        type=click.IntRange(min=1),
        metavar="NUMBER",
        help="The pull request, for --comment; by default the job's.",
    )
    @functools.wraps(command)
    def run(folders: tuple[Path, ...], names: tuple[str, ...], is_all: bool, target: tuple[str], **rest: Any) -> None:
        choice = Choice(folders, names, is_all)
        output = Output(
            single=choice.is_single, **{key: rest.pop(key) for key in ("form", "service", "commit", "number")}
        )
        if not output.service and (output.commit or output.number):
            raise click.UsageError("--commit and --pull-request are for --comment; add that, or leave them out")
        command(choice=choice, target=list(target), output=output, **rest)

    return run


def program_options(command: Command) -> Command:
    """The command gets them as `options`, for the Automation API."""

    @click.option(
        "--no-refresh", "refresh", flag_value=False, default=True, help="Compare with state, and not with what is live."
    )
    @click.option(
        "--policy-pack",
        "packs",
        type=click.Path(exists=True, file_okay=False, resolve_path=True),
        multiple=True,
        help="Also run this policy pack. Repeatable.",
    )
    @click.option(
        "--policy-pack-config",
        "configs",
        type=click.Path(exists=True, dir_okay=False, resolve_path=True),
        multiple=True,
        help="A pack's settings, as JSON: one for each --policy-pack, in their order.",
    )
    @functools.wraps(command)
    def run(refresh: bool, packs: tuple[str, ...], configs: tuple[str, ...], **rest: Any) -> None:
        if configs and len(configs) != len(packs):
            raise click.UsageError("give one --policy-pack-config for each --policy-pack, or none")
        command(options={"refresh": refresh, "policy_packs": [*packs], "policy_pack_configs": [*configs]}, **rest)

    return run


def fail_on_option(command: Command) -> Command:
    return click.option(
        "--fail-on",
        type=click.Choice(list(_FAIL_ON)),
        multiple=True,
        help="Exit with 2 if the report has any such entry. `data-loss` and `caution` include worse risks. `unread` "
        "drops messages that a group has yet to read, and `access-loss` takes a principal's right; both are also met "
        "where the report could not tell. `write` is any change but an adoption as it is, or a forget. Repeatable.",
    )(command)


def read_approval(file: BinaryIO | None) -> "Report | None":
    from pulumi_truing.automation import Plan, Report

    try:
        return Report.from_json(file.read(Plan.MAX_BYTES + 1)) if file else None
    except TruingError as error:
        raise TruingError(f"--approved: {error}") from None


def show_intent(found: "Report") -> None:
    """Before the first write, so that the log has it even if the job is killed."""
    from pulumi_truing.automation import Verdict

    if found.verdict in (Verdict.SAFE, Verdict.CAUTION, Verdict.DATA_LOSS):
        _show(found, Output(), err=True)


def progress(output: Output) -> Callable[[str, str], None]:
    return lambda stack, line: click.echo((line if output.single else f"[{stack}] {line}").encode(), err=True)


def conclude(found: "Report", output: Output, fail_on: Sequence[str] = ()) -> None:
    from pulumi_truing import report

    _show(found, output)
    try:
        if output.service and not report.post(found, output.service, commit=output.commit, number=output.number):
            click.echo("This job is not for a pull request, so no comment was posted.", err=True)
    except report.CommentError as error:
        click.echo(f"Warning: {error}", err=True)
    if not (ending := _ending(found, fail_on)):
        return
    if output.form != "text":  # that report usually goes to a file, and a failed job's log must tell why
        _show(found, Output(), err=True)
    status, causes = ending
    click.echo("\n".join([f"Error: {causes[0]}; see the report.", *causes[1:]]).encode(), err=True)
    sys.exit(status)


def _ending(found: "Report", fail_on: Sequence[str]) -> tuple[int, list[str]] | None:
    """The exit code, a headline and any details, unless all is well. An error outranks a refusal."""
    from pulumi_truing.automation import Status, Verdict

    stopped = {each.name: outcome for each in found.stacks if (outcome := each.plan.outcome)}
    stopped = {name: outcome for name, outcome in stopped.items() if outcome.status is not Status.APPLIED}
    details = [f"  {each}" for each in found.refusals]
    for name, outcome in stopped.items():
        details += [f"  {name}: {outcome.reason}", *(f"    {each.message}" for each in outcome.failures[:10])]
    statuses = {outcome.status for outcome in stopped.values()}
    if Status.FAILED in statuses:
        return FAILED, [f"the {found.command} failed", *details]
    if Status.INCOMPLETE in statuses or (not stopped and found.verdict is Verdict.INCOMPLETE):
        return FAILED, [f"the {'drift' if found.command == 'drift' else 'preview'} did not finish", *details]
    if found.refusals or found.verdict is Verdict.REFUSED:
        return REFUSED, ["the run is refused" if found.refusals else "a change is refused", *details]
    if Status.REFUSED in statuses:
        return REFUSED, ["a change is not approved", *details]
    if stopped:
        return FAILED, [f"the {found.command} did not finish", *details]
    entries = [entry for plan in found.plans for entry in plan.entries]
    met = [name for name in fail_on if any(map(_FAIL_ON[name], entries))]
    met += ["unchecked"] * ("unchecked" in fail_on and any(plan.unchecked for plan in found.plans))
    return (REFUSED, [f"--fail-on {met[0]} is met"]) if met else None


def _may_lose_unread(entry: "Entry") -> bool:
    if entry.impact is None:
        return False
    is_untold = entry.kind == "BrokerTopic" and entry.risk >= Risk.DATA_LOSS and bool(entry.impact.unchecked)
    return is_untold or any(each.messages for each in entry.impact.unread)


def _show(found: "Report", output: Output, *, err: bool = False) -> None:
    from pulumi_truing import report

    if output.form == "text":
        terminal = (sys.stderr if err else sys.stdout).isatty()
        width = shutil.get_terminal_size().columns if terminal else None
        printed = report.text(found, color=terminal and not os.environ.get("NO_COLOR"), width=width)
    elif output.form == "json":
        printed = (found.plans[0] if output.single else found).to_json()
    else:
        printed = report.markdown(found)
    click.echo(printed.encode(), nl=False, err=err)  # UTF-8, whatever a CI job's locale is
