"""Ways to drive a broker: through a plan, and behind the client's back."""

import socket

from truing.brokers.access import Address
from truing.brokers.planning import plan_topic, wanted_topic
from truing.brokers.rivven import codec


async def plan_for(client, name, partitions=3, **config):
    wanted = wanted_topic(name, {"partitions": partitions, "config": config})
    return plan_topic(wanted, await client.describe(name), client.capabilities)


async def converge(client, name, partitions=3, **config):
    await client.apply(await plan_for(client, name, partitions, **config))


def exchange(broker, data, count):
    """Sends bytes on a new connection, and gives the first `count` replies with their ids."""
    frames, replies = codec.Frames(codec.MAX_REPLY_BYTES), []
    with socket.create_connection(Address.parse(broker.address)[1:], timeout=60) as channel:
        channel.sendall(data)
        while len(replies) < count and (received := channel.recv(1 << 16)):
            replies += map(codec.decode_reply, frames.feed(received))
    return replies


def ask(broker, *requests):
    data = b"".join(codec.encode(request, 1) for request in requests)
    return [reply for _, reply in exchange(broker, data, len(requests))]
