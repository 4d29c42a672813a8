"""python -m benchmarks.churn [--minutes 30] [--scale 1]"""

import argparse
import math
import sys

from benchmarks.churn.running import MINUTES, measure
from benchmarks.measuring import machine
from truing.errors import TruingError


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.churn", description="Churn, for a time of your choice.")
    parser.add_argument("--minutes", type=float, default=MINUTES, help="how long it lasts, warm-up included")
    parser.add_argument("--scale", type=float, default=1.0, help="a factor on each size; the rates stay")
    arguments = parser.parse_args()
    if not (0 < arguments.scale <= 100 and 0 < arguments.minutes < math.inf):
        parser.error("the minutes must be above 0, and the scale above 0 and at most 100")
    print(f"{machine()}; scale {arguments.scale:g}")
    try:
        report = measure(arguments.scale, arguments.minutes)
    except TruingError as error:
        print(f"churn could not run: {error}", file=sys.stderr)
        return 2
    print(f"\n{report}")
    return int(not report.met)


if __name__ == "__main__":
    sys.exit(main())
