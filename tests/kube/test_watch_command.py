import asyncio
import json
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from tests.kube.conftest import event_line, kubeconfig, streams
from truing.kube import CONFIG_MAPS
from truing_cli.main import main


def run(*arguments):
    return CliRunner().invoke(main, ["watch", *map(str, arguments)])


async def test_selected_events_are_printed_as_json_lines_until_the_timeout(kube, sandbox, namespace):
    for name in ("kept", "other"):
        await kube.create(CONFIG_MAPS, {"metadata": {"name": name, "namespace": namespace, "labels": {"is": name}}})
    options = ["--kubeconfig", sandbox.kubeconfig, "--context", kube.connection.context, "--timeout", 1]
    result = await asyncio.to_thread(run, CONFIG_MAPS.path(namespace), "-l", "is=kept", *options)
    events = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(event["type"], event["object"]["metadata"]["name"]) for event in events] == [("ADDED", "kept")]
    assert result.exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["/apis/absent.test/v1/things"], "does not serve /apis/absent.test/v1/things"),
        (["/api/v1/namespaces/default"], "is it a collection's path?"),
        (["/api/v1/secrets", "-q", "labelSelector=a b"], "400"),
        (["/api/v1/secrets", "-q", "limit"], "is not NAME=VALUE"),
        (["/api/v1/secrets", "--context", "absent"], "there is no context 'absent'"),
    ],
)
def test_a_mistake_is_one_message(sandbox, arguments, cause):
    result = run(*arguments, "--kubeconfig", sandbox.kubeconfig)
    assert (result.exit_code, result.stdout) == (1, "")
    assert cause in result.stderr


async def test_an_error_event_is_printed_and_fails_the_command(server):
    server.answer = streams(event_line("ERROR", code=410, reason="Expired", message="too old"))
    options = ["--kubeconfig", kubeconfig(server.url), "--resource-version", 1, "--bookmarks"]
    result = await asyncio.to_thread(run, "/things", *options)
    assert (result.exit_code, json.loads(result.stdout)["type"]) == (1, "ERROR")
    assert "too old (410 Expired)" in result.stderr
    assert server.requests[0].query_string == "resourceVersion=1&allowWatchBookmarks=true&watch=true"


@pytest.mark.parametrize(("ending", "status"), [("interrupt", 130), ("closed pipe", 0)])
async def test_the_command_ends_quietly(kube, sandbox, namespace, ending, status):
    await kube.create(CONFIG_MAPS, {"metadata": {"name": "first", "namespace": namespace}})
    with subprocess.Popen(
        [sys.executable, "-m", "truing_cli", "watch", CONFIG_MAPS.path(namespace), "--kubeconfig", sandbox.kubeconfig],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    ) as process:
        try:
            assert json.loads(process.stdout.readline())["type"] == "ADDED"
            if ending == "interrupt":
                process.send_signal(signal.SIGINT)
            else:
                process.stdout.close()
            assert (process.wait(60), process.stderr.read()) == (status, b"")
        finally:
            process.kill()
