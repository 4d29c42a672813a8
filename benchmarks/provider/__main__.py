"""python -m benchmarks.provider [--topics N] [--pulumi PATH] [ROW...]: some of the targets, or all."""

import argparse
import os
import sys
from pathlib import Path

from benchmarks.measuring import machine
from benchmarks.provider import run
from benchmarks.provider.rows import ROWS

parser = argparse.ArgumentParser(prog="python -m benchmarks.provider")
parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
parser.add_argument("--topics", type=int, default=1000, help="the targets are for 1000")
parser.add_argument("--pulumi", type=Path, help="the Pulumi CLI to use in place of the pinned one")
arguments = parser.parse_args()
if not set(arguments.rows) <= ROWS.keys() or not 1 <= arguments.topics <= 2500:
    parser.error(f"the rows are {', '.join(ROWS)}, and the topics are 1 to 2500")
report = run(arguments.topics / 1000, arguments.rows or ROWS, arguments.pulumi)
print(f"{machine()}; load average {os.getloadavg()[1]:.1f}\n\n{report}")
sys.exit(not report.met)
