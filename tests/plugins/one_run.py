"""An operator to be killed: it runs the scripted plugin once in a namespace, and then keeps it running."""

import asyncio
import sys

from tests.plugins.gadgets import Gadget, pipeline_of, step
from truing.reconcile import Controller, Operator


async def main(namespace):
    async def reconcile(gadget, ctx):
        await pipeline.run(ctx)

    pipeline, controller = pipeline_of(step()), Controller(Gadget, reconcile)
    pipeline.attach(controller)
    async with pipeline.started():
        await Operator(controller, namespaces=namespace).run_once()
        await asyncio.sleep(120)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
