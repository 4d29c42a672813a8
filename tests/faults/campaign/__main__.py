"""The long run, or the replay of some schedules."""

import asyncio
import contextlib
import gc
import itertools
import logging
import math
import sys
import time
import traceback

import click

from tests.faults.campaign.playing import play_all, servers, totals
from tests.faults.campaign.schedule import schedule
from truing.errors import TruingError
from truing.testing import Sandbox
from truing.testing.kafka import KafkaCluster
from truing.testing.rivvend import find_rivvend


@click.command(help=__doc__)
@click.option("--first", default=1, show_default=True, help="The first seed.")
@click.option("--stand-in", default=490, show_default=True, help="Schedules on the stand-in engine.")
@click.option("--pulumi", default=10, show_default=True, help="Schedules on the Pulumi CLI, with the next seeds.")
@click.option("--at-once", default=12, show_default=True, help="Schedules that the stand-in engine plays at a time.")
@click.option("--seed", "replayed", type=int, multiple=True, help="Play only this schedule, with the operator's log.")
@click.option("--cli", is_flag=True, help="Play --seed on the Pulumi CLI.")
@click.option("--no-kafka", is_flag=True, help="Give Kafka's share to Rivven, as where there is no Java.")
@click.option("--minutes", default=math.inf, help="Start no schedule after this long. Go on later with --first.")
def main(first, stand_in, pulumi, at_once, replayed, cli, no_kafka, minutes):
    seeds = range(first, first + stand_in), range(first + stand_in, first + stand_in + pulumi)
    if replayed:
        seeds = ((), replayed) if cli else (replayed, ())
    logging.basicConfig(level=logging.INFO if replayed else logging.ERROR, format="%(asctime)s %(message)s")
    began = time.monotonic()
    with contextlib.ExitStack() as stack:
        sandbox, kafka = stack.enter_context(Sandbox(brokers=2, operator=False)), None
        if no_kafka:
            print("Rivven takes Kafka's share: --no-kafka")
        elif any(schedule(seed).kafka for each in seeds for seed in each):
            kafka = stack.enter_context(KafkaCluster(2)).addresses()
        gc.freeze()
        gc.set_threshold(50_000)
        in_time = [itertools.takewhile(lambda _: time.monotonic() < began + 60 * minutes, each) for each in seeds]
        results = asyncio.run(_play(sandbox, kafka, *in_time, at_once))
    failed = [each.schedule.seed for each in results if each.error]
    for name, count in sorted(totals(results).items()):
        print(f"{count:8,}  {name}")
    for engine, is_cli in (("the stand-in engine", False), ("the Pulumi CLI", True)):
        if played := [each.schedule.seed for each in results if each.cli == is_cli]:
            print(f"Seeds {min(played)} to {max(played)} ran on {engine}.")
    print(f"Rivven was {'rivvend' if find_rivvend() else 'the stand-in broker'}.")
    print(f"{len(results)} schedules in {time.monotonic() - began:.0f} s; failed: {failed or 'none'}")
    sys.exit(bool(failed))


async def _play(sandbox, kafka, on_stand_in, on_cli, at_once):
    finished = []

    def tell(played):
        finished.append(played)
        if played.error:
            print(played, flush=True)
            if not isinstance(played.error, AssertionError | TruingError):
                traceback.print_exception(played.error)
        if len(finished) % 20 == 0:
            print(f"{len(finished)} played; {time.process_time():.0f} s of CPU in this process", flush=True)

    async with servers(sandbox, sandbox.directory / "campaign", kafka) as shared:
        await asyncio.gather(
            play_all(shared, map(schedule, on_stand_in), at_once=at_once, tell=tell),
            play_all(shared, map(schedule, on_cli), cli=True, at_once=2, tell=tell),
        )
    return finished


if __name__ == "__main__":
    main()
