"""`truing watch`: streams an API path's events as JSON lines."""

import asyncio
import contextlib
import os
import stat
import sys
from typing import Any, BinaryIO

import click


def _pairs(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, list[str]]:
    pairs: dict[str, list[str]] = {}
    for pair in given:
        name, equals, value = pair.partition("=")
        if not name or not equals:
            raise click.BadParameter(f"{pair!r} is not NAME=VALUE")
        pairs.setdefault(name, []).append(value)
    return pairs


def _cancel_when_unread(output: BinaryIO) -> None:
    """Otherwise `truing watch ... | head -1` would last until the next event. Linux wakes a pipe's writer for this."""
    task, loop = asyncio.current_task(), asyncio.get_running_loop()

    def cancel() -> None:
        loop.remove_reader(output)
        if task:
            task.cancel()

    with contextlib.suppress(OSError):
        descriptor = output.fileno()
        if sys.platform == "linux" and stat.S_ISFIFO(os.fstat(descriptor).st_mode):
            import fcntl

            if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_WRONLY:
                loop.add_reader(output, cancel)


@click.command("watch")
@click.argument("path")
@click.option("-l", "--selector", "--label-selector", help="Only objects with these labels, such as app=shop.")
@click.option("--field-selector", help="Only objects with these fields, such as metadata.name=orders.")
@click.option("--resource-version", help="Start after this version, not with the objects that exist.")
@click.option("--bookmarks", is_flag=True, help="Ask for BOOKMARK events.")
@click.option("-q", "--query", multiple=True, metavar="NAME=VALUE", callback=_pairs, help="Any other API parameter.")
@click.option("--timeout", type=click.IntRange(min=1), metavar="SECONDS", help="Have the server end the watch then.")
@click.option("--kubeconfig", metavar="FILE", help="Default: $KUBECONFIG, ~/.kube/config, or the Pod's account.")
@click.option("--context", help="Default: the kubeconfig's current context.")
def command(
    path: str,
    selector: str | None,
    field_selector: str | None,
    resource_version: str | None,
    bookmarks: bool,
    query: dict[str, list[str]],
    timeout: int | None,
    kubeconfig: str | None,
    context: str | None,
) -> None:
    """Stream the events of an API path as JSON lines.

    PATH is a collection, such as /api/v1/namespaces/default/configmaps. The command ends when the server ends the
    watch. After an ERROR event it exits with status 1.
    """
    import msgspec

    from truing.kube import ApiError, Client, Connection

    parameters: dict[str, Any] = {
        "labelSelector": selector,
        "fieldSelector": field_selector,
        "resourceVersion": resource_version,
        "allowWatchBookmarks": bookmarks or None,
        "timeoutSeconds": timeout,
        **query,
        "request_timeout": ... if timeout else None,
        "idle_timeout": None,
    }
    output = sys.stdout.buffer

    async def stream() -> None:
        _cancel_when_unread(output)
        async with Client(Connection.load(kubeconfig, context=context)) as client:
            events = client.watch(path, **parameters)
            async with contextlib.aclosing(events):
                async for event in events:
                    output.write(msgspec.json.encode(event) + b"\n")
                    output.flush()
                    if event.type == "ERROR":
                        raise ApiError.from_status(event.object)

    try:
        asyncio.run(stream())
    except KeyboardInterrupt:
        sys.exit(130)
    except (BrokenPipeError, asyncio.CancelledError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), output.fileno())  # or the flush at exit fails again
