"""Plays sequences of what users do, on the real Pulumi CLI, and carries on after one that fails."""

import collections
import concurrent.futures
import itertools
import math
import os
import sys
import time

import click

from tests.user_model.sequence import RUNS, Sequence
from tests.user_model.servers import running_servers
from truing.testing.rivvend import find_rivvend


def _seeds(_context, _option, text):
    try:
        bounds = [[int(each) for each in part.split("-", 1)] for part in text.split(",")]
    except ValueError:
        raise click.BadParameter("give seeds and ranges, such as 7,20-29") from None
    return [seed for each in bounds for seed in range(each[0], each[-1] + 1)]


@click.command(help=__doc__)
@click.option("--seeds", default="1-200", show_default=True, callback=_seeds, help="Seeds and ranges, such as 7,20-29.")
@click.option("--workers", default=2, show_default=True, help="Sequences that are played at a time.")
@click.option("--runs", default=RUNS, show_default=True, help="About how often a sequence starts Pulumi's engine.")
@click.option("--minutes", default=math.inf, help="Start no sequence after this long.")
@click.option("--verbose", is_flag=True, help="Print the steps of sequences that pass, too.")
def main(seeds, workers, runs, minutes, verbose):
    began, played = time.monotonic(), []

    def play(seed):
        return Sequence(seed, runs).play(servers) if time.monotonic() < began + 60 * minutes else None

    with running_servers() as servers:
        cpu_at_start, pool = _cpu_seconds(), concurrent.futures.ThreadPoolExecutor(workers)
        try:
            for sequence in filter(None, pool.map(play, seeds)):
                played.append(sequence)
                if sequence.violations or verbose:
                    print(sequence.failure if sequence.violations else sequence.story)
                progress = f"{len(played)} of {len(seeds)}, after {time.monotonic() - began:.0f} s"
                print(f"Seed {sequence.seed}: {'FAILED' if sequence.violations else 'passed'} ({progress})", flush=True)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        cpu = _cpu_seconds() - cpu_at_start
    _print_counts(sum((each.counts for each in played), collections.Counter()))
    failed = [each.seed for each in played if each.violations]
    print(f"Rivven was {'rivvend' if find_rivvend() else 'the stand-in broker'}.")
    print(f"A sequence took {cpu / max(len(played), 1):.1f} s of CPU, without the servers' share.")
    print(f"{len(played)} sequences in {time.monotonic() - began:.0f} s; failed: {failed or 'none'}")
    sys.exit(bool(failed))


def _cpu_seconds():
    """Of this process, and of its descendants that have ended."""
    return sum(os.times()[:4])


def _print_counts(counts):
    for group, rows in itertools.groupby(sorted(counts.items()), lambda row: row[0][0]):
        print(f"{group}: " + "; ".join(f"{kind} {count:,}" for (_, kind), count in rows))


if __name__ == "__main__":
    main()
