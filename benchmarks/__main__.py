"""python -m benchmarks [--scale 0.1] [--list] [NAME...]

Prints each benchmark's figures as Markdown. Exits with 1 if a target was missed, and with 2 if one could not run.
"""

import argparse
import importlib
import pkgutil
import sys
from pathlib import Path

from benchmarks.measuring import machine
from truing.errors import TruingError


def discover() -> list[str]:
    found = (module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]))
    return sorted(name for name in found if name != "measuring" and not name.startswith("_"))


def main() -> int:
    known = discover()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Runs the named benchmarks, or all.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    parser.add_argument("--scale", type=float, default=1.0, help="a factor on each size; the targets are for 1")
    parser.add_argument("--list", action="store_true", help="print the names, and run nothing")
    arguments = parser.parse_args()
    names = [name.replace("-", "_") for name in arguments.names] or known
    if unknown := [name for name in names if name not in known]:
        parser.error(f"there is no benchmark {unknown[0]}; there are {', '.join(known)}")
    if not 0 < arguments.scale <= 100:
        parser.error("the scale must be above 0 and at most 100")
    if arguments.list:
        print(*names, sep="\n")
        return 0
    print(f"{machine()}; scale {arguments.scale:g}")
    status = 0
    for name in names:
        try:
            report = importlib.import_module(f"benchmarks.{name}").run(arguments.scale)
        except TruingError as error:
            print(f"\n{name} could not run: {error}", file=sys.stderr)
            status = 2
        else:
            print(f"\n{report}", flush=True)
            status = max(status, int(not report.met))
    return status


if __name__ == "__main__":
    sys.exit(main())
