"""Tells a user which extra a command lacks."""

import importlib.util
import shlex
import sys

from truing.errors import TruingError

_OF_OPERATOR = ("bcrypt", "cryptography", "prometheus_client", "pyrage")
MODULES = {"operator": _OF_OPERATOR, "sandbox": (*_OF_OPERATOR, "javaproperties", "kafka", "rattler", "trustme")}


def missing(extra: str) -> TruingError:
    # This Python's pip finds the package installed, so it never looks for one of that name in a registry.
    command = f"{shlex.quote(sys.executable)} -m pip install 'pulumi-truing[{extra}]'"
    return TruingError(f"this command needs the extra `{extra}`. To add it, run: {command}")


def require_sandbox() -> None:
    """Before it starts, since its other processes could tell of a failed import only in their logs."""
    if not all(map(importlib.util.find_spec, MODULES["sandbox"])):
        raise missing("sandbox")
