"""Lets the engine find the plugin when this Python's scripts are not on its PATH.

That is so in a project whose Pulumi.yaml names a virtualenv. The engine looks for a plugin only once the program asks
for it, and then also in its own folder of plugins, where it would have downloaded one to.
"""

import contextlib
import functools
import os
import shlex
import sys
from pathlib import Path

# Its version is not ours, since it starts whichever one the project has. The engine passes on the project's virtualenv.
_LAUNCHER = "plugins/resource-truing-v0.0.0/pulumi-resource-truing"
_SCRIPT = """\
#!/bin/sh
# Written by pulumi_truing.native.
python="$PULUMI_RUNTIME_VIRTUALENV/bin/python"
[ -n "$PULUMI_RUNTIME_VIRTUALENV" ] && [ -x "$python" ] || python={python}
exec "$python" -P -m truing_provider.native "$@"
"""


@functools.cache
def install() -> None:
    from pulumi.runtime import mocks, settings

    if os.name != "posix" or settings.get_monitor() is None or isinstance(settings.get_monitor(), mocks.MockMonitor):
        return
    script = _SCRIPT.format(python=shlex.quote(sys.executable))
    # If it cannot be written, PATH may still do, and if not, the engine says where it looked.
    with contextlib.suppress(OSError, RuntimeError):
        path = Path(os.environ.get("PULUMI_HOME") or Path.home() / ".pulumi") / _LAUNCHER
        if not path.exists() or path.read_text() != script:
            path.parent.mkdir(parents=True, exist_ok=True)
            (draft := path.with_name(f".{os.getpid()}")).write_text(script)
            draft.chmod(0o755)
            draft.replace(path)
