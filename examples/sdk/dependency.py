"""A controller that reads another object, and is woken when that changes."""

from truing.kinds import RivvenCluster, RivvenTopic
from truing.reconcile import Context, Controller, Operator, Outcome, Ready, Stalled


async def reconcile(topic: RivvenTopic, ctx: Context) -> Outcome:
    ref = topic.spec.cluster_ref
    cluster = await ctx.get(RivvenCluster, ref.name, namespace=ref.namespace)
    if cluster is None:  # its creation will wake this topic
        return Stalled("ClusterNotFound", f"there is no RivvenCluster {ref.name}")
    ctx.set_condition("ClusterFound", True, "Found")
    return Ready()


controller = Controller(RivvenTopic, reconcile)

if __name__ == "__main__":
    Operator(controller).main()
