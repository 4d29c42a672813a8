"""Prints what `pip list --verbose --format json` would for Pulumi's packages.

Pulumi's language host asks pip on every run, to find the plugins that a program needs. That takes longer than a small
program does, and fails in an environment that has no pip. The sandbox's `python-for-pulumi` launcher runs this instead.
"""

import json
from importlib.metadata import distributions

if __name__ == "__main__":
    packages = [
        {"name": each.name, "version": each.version, "location": str(each.locate_file(""))}
        for each in distributions()
        if (each.name or "").lower().startswith("pulumi")
    ]
    print(json.dumps(packages))
