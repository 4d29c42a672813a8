"""Replicas divide the topics among them, and keep those of one cluster together."""

from truing.kinds import RivvenTopic
from truing.reconcile import Context, Controller, Key, Operator, Sharding

seen: dict[Key, str | None] = {}


async def by_cluster(topic: RivvenTopic, ctx: Context) -> str:
    ref = topic.spec.cluster_ref
    return f"{ref.namespace or ctx.key.namespace}/{ref.name}"


async def reconcile(topic: RivvenTopic, ctx: Context) -> None:
    seen[ctx.key] = ctx.shard_key


async def forget(key: Key) -> None:
    seen.pop(key, None)


controller = Controller(RivvenTopic, reconcile, shard_by=by_cluster, released=forget, gone=forget)
operator = Operator(controller, sharding=Sharding("audit", 8))

if __name__ == "__main__":
    operator.main()
