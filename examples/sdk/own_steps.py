"""A controller of your own that runs plugins."""

from truing.kinds import RivvenCluster
from truing.plugins.host import Pipeline
from truing.reconcile import Context, Controller, Operator

pipeline = Pipeline("steps.yaml", folder="plugins")


async def reconcile(cluster: RivvenCluster, ctx: Context) -> None:
    own = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": cluster.metadata.name}}
    await pipeline.run(ctx, [own])  # in place of ctx.apply_children


controllers = pipeline.attach(Controller(RivvenCluster, reconcile))

if __name__ == "__main__":
    Operator(*controllers, services=[pipeline.serve]).main()
