"""An event loop whose clock jumps to the next timer."""

import asyncio

import looptime


def virtually(main):
    with asyncio.Runner(loop_factory=lambda: looptime.patch_event_loop(asyncio.new_event_loop(), noop_cycles=0)) as run:
        return run.run(main())


def now():
    return asyncio.get_running_loop().time()
