"""Settings of the whole process, for a program that is nothing but an operator."""

import asyncio.sslproto
import contextlib
import ctypes
import gc
import sys
import threading
import time

_TLS_BUFFER = 32 * 1024  # two TLS records
_COLLECTION_INTERVAL = 300.0
_M_MMAP_THRESHOLD = -3


def tune_process() -> None:
    # Cached JSON has no cycles, and at the default threshold the collector would walk it over and over.
    gc.set_threshold(20_000, *gc.get_threshold()[1:])
    threading.Thread(target=_collect_regularly, name="garbage", daemon=True).start()
    # Each watch is a connection, for which asyncio would fill a buffer of 256 KiB. It has no option for that.
    asyncio.sslproto.SSLProtocol.max_size = _TLS_BUFFER
    _map_buffers_apart()
    _allow_all_descriptors()


def _collect_regularly() -> None:
    """A closed connection leaves a cycle. Python looks for old ones only after the heap has grown by much."""
    while True:
        time.sleep(_COLLECTION_INTERVAL)
        gc.collect()
        _give_back_free_pages()


def _map_buffers_apart() -> None:
    """In glibc's heap, small blocks split the hole that a buffer leaves, so each new buffer would grow the heap."""
    _call_glibc("mallopt", _M_MMAP_THRESHOLD, _TLS_BUFFER)


def _give_back_free_pages() -> None:
    """By itself, glibc gives back only the end of its heap, and none of the holes in it."""
    _call_glibc("malloc_trim", ctypes.c_size_t(0))


def _call_glibc(name: str, *arguments: object) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)


def _allow_all_descriptors() -> None:
    """The usual soft limit of 1,024 is there for select(), which asyncio does not use on Unix."""
    if sys.platform != "win32":
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with contextlib.suppress(ValueError, OSError):  # macOS reports a hard limit that it does not grant
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
