"""A sandbox of real servers, and stand-ins, for tests.

The package gives pytest these fixtures, and the option `--pulumi PATH`:

- `sandbox` is one `Sandbox` for the session, with three stand-in brokers. Truing's operator is off until you call
  `sandbox.operator.start()`.
- `namespace` is the name of a fresh namespace, and `kube` is an administrator's `truing.kube.Client`.
- `async with deploy(operator):` runs your operator under the roles and webhooks of its manifests. It shares the test's
  event loop, so run blocking calls with `asyncio.to_thread`.

With `asyncio_mode = auto` in `pytest.ini`, async tests need no mark. Of Kubernetes' controllers, only the garbage
collector and the namespace controller run, so a test writes a Job's or a Deployment's status itself.
"""

from typing import TYPE_CHECKING

from truing.testing.errors import MissingPermission, SandboxError

if TYPE_CHECKING:
    from truing.testing.sandbox import Sandbox

__all__ = ["MissingPermission", "Sandbox", "SandboxError"]


def __getattr__(name: str) -> object:
    # Every pytest run imports this package for its plugin, and most never start a sandbox.
    if name == "Sandbox":
        from truing.testing.sandbox import Sandbox

        return Sandbox
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
