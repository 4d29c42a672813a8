"""The installer, with the real py-rattler and a small made-up package on a loopback server."""

import hashlib
import http.server
import io
import subprocess
import sys
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from truing.testing import Sandbox, SandboxError, pins
from truing.testing.programs import cache_directory, program
from truing.testing.waiting import eventually


def archive_of(script):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:bz2") as archive:
        member = tarfile.TarInfo("bin/hello")
        member.size, member.mode = len(script), 0o755
        archive.addfile(member, io.BytesIO(script))
    return buffer.getvalue()


ARCHIVE = archive_of(b"#!/bin/sh\necho hello\n")
HELLO = pins.Package("hello", "1.0", "h0_0", hashlib.sha256(ARCHIVE).hexdigest(), len(ARCHIVE), ("hello",), ".tar.bz2")
OTHER = pins.Package("other", "1.0", "h0_0", "0" * 64, 1, ("other",))

INSTALL = f"""
import sys
from truing.testing.pins import BUNDLES, Package
from truing.testing.programs import program
BUNDLES["linux-64"] = (({HELLO!r},),)
program("hello")
print("rattler" in sys.modules)
"""


@pytest.fixture
def channel(tmp_path, monkeypatch):
    state = SimpleNamespace(body=ARCHIVE, status=200, requests=[], open=threading.Event())
    state.open.set()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            state.open.wait(60)
            self.send_response(state.status)
            self.end_headers()
            self.wfile.write(state.body)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("TRUING_CONDA_CHANNEL", f"http://127.0.0.1:{server.server_port}/mirror")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        monkeypatch.setitem(pins.BUNDLES, "linux-64", ((HELLO,), (OTHER,)))
        yield state
        state.open.set()
        server.shutdown()


def cached():
    return sorted(path.name for path in (cache_directory() / "programs").iterdir())


def test_first_use_installs_only_what_was_asked_for_with_a_progress_bar(channel, tmp_path, capsys):
    path = program("hello")
    assert path.is_relative_to(tmp_path / "truing")
    assert subprocess.check_output([path]) == b"hello\n"
    assert channel.requests == ["/mirror/linux-64/hello-1.0-h0_0.tar.bz2"]
    output = capsys.readouterr()
    assert output.out == ""
    assert f"{len(ARCHIVE)}/{len(ARCHIVE)} bytes" in output.err


async def test_first_use_works_inside_an_event_loop(channel):
    assert program("hello").is_file()


def test_a_warm_start_needs_neither_the_network_nor_rattler(channel):
    program("hello")
    assert subprocess.check_output([sys.executable, "-c", INSTALL], text=True) == "False\n"
    assert len(channel.requests) == 1


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (200, ARCHIVE[:-1] + b"?", "its SHA-256 is"),
        (200, ARCHIVE[:20], "its SHA-256 is"),
        (200, ARCHIVE * 2, "larger than the pinned build"),
        (404, b"", "cannot download hello-1.0-h0_0.tar.bz2.*404"),
    ],
    ids=["changed", "cut short", "too long", "absent"],
)
def test_anything_but_the_pinned_build_is_refused_and_not_kept(channel, status, body, message):
    channel.status, channel.body = status, body
    with pytest.raises(SandboxError, match=message):
        program("hello")
    assert cached() == ["lock"]


def test_a_second_installer_waits_for_the_first_and_downloads_nothing(channel):
    channel.open.clear()
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(program, "hello")
        eventually(lambda: channel.requests)
        with subprocess.Popen([sys.executable, "-c", INSTALL], stderr=subprocess.PIPE, text=True) as second:
            assert "Waiting for another process" in second.stderr.readline()
            channel.open.set()
            assert second.wait() == 0
    assert first.result().is_file()
    assert len(channel.requests) == 1


def test_a_killed_install_is_done_again(channel):
    channel.open.clear()
    with subprocess.Popen([sys.executable, "-c", INSTALL]) as installer:
        eventually(lambda: channel.requests)
        installer.kill()
    channel.open.set()
    path = program("hello")
    assert subprocess.check_output([path]) == b"hello\n"
    assert cached() == [path.parent.name, "lock"]


def test_a_program_that_was_deleted_from_the_cache_comes_back(channel):
    program("hello").unlink()
    assert program("hello").is_file()


def test_a_cache_that_cannot_be_written_is_named(channel, tmp_path):
    (tmp_path / "truing").write_text("a file")
    with pytest.raises(SandboxError, match=r"cannot install .* XDG_CACHE_HOME"):
        program("hello")


def test_an_unknown_program_gets_the_list_of_known_ones():
    with pytest.raises(SandboxError, match=r"no program 'helm'; it has .*age, .*kubectl"):
        program("helm")


def test_a_platform_without_builds_is_named(monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Darwin")
    monkeypatch.setattr("platform.machine", lambda: "arm64")
    with pytest.raises(SandboxError, match=r"no build .* for osx-arm64, only for linux-64"):
        Sandbox().start()


def test_sops_and_age_install_and_run():
    assert "3.13.1" in subprocess.check_output([program("sops"), "--version", "--disable-version-check"], text=True)
    recipient = subprocess.check_output([program("age-keygen")], text=True).split("public key: ")[1].split()[0]
    assert subprocess.check_output([program("age"), "-r", recipient], input=b"text").startswith(b"age-encryption")
