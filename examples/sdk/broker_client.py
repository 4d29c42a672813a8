"""Plans a topic, applies it to two stand-in brokers, and publishes a message."""

import asyncio

from truing.brokers import BrokerAccess, ClusterClients
from truing.brokers.planning import plan_topic, wanted_topic
from truing.testing.broker import StandInBroker


async def main(addresses):
    async with ClusterClients() as clients:
        client = clients.get(BrokerAccess(addresses))
        wanted = wanted_topic("orders", {"partitions": 12, "config": {"cleanupPolicy": "compact"}})
        await client.apply(plan_topic(wanted, await client.describe("orders"), client.capabilities))
        await client.publish("orders", b"hello")
        print((await client.describe("orders")).partitions, await client.count_messages("orders"))


with StandInBroker() as first, StandInBroker() as second:
    asyncio.run(main([first.address, second.address]))
