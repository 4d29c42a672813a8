"""A reconciler under seeded faults, and killed after each of its writes."""

from truing.kube import CONFIG_MAPS, SECRETS, Client, Connection
from truing.reconcile import Controller, Operator
from truing.testing.faults import Faults, kill_at_each_write
from truing.testing.waiting import async_eventually


async def reconcile(source, ctx):
    metadata = {"name": ctx.key.name, "namespace": ctx.key.namespace}
    await ctx.apply_children([{"apiVersion": "v1", "kind": "Secret", "metadata": metadata}])


async def test_it_survives_faults(sandbox, kube, namespace):
    with Faults(rate=0.2) as faults:
        client = Client(Connection.load(faults.api_server(sandbox.kubeconfig)))
        async with client, Operator(Controller(CONFIG_MAPS, reconcile), client=client, namespaces=namespace):
            await kube.create(CONFIG_MAPS, {"metadata": {"name": "a", "namespace": namespace}})
            await async_eventually(lambda: kube.find(SECRETS, "a", namespace=namespace))


async def test_it_survives_a_kill_at_each_write(sandbox, kube, namespace):
    async def arrange(number):
        await kube.create(CONFIG_MAPS, {"metadata": {"name": f"a{number}", "namespace": namespace}})
        return f"a{number}"

    async def run():
        async with Client(Connection.load(kubeconfig)) as client:
            await Operator(Controller(CONFIG_MAPS, reconcile), client=client, namespaces=namespace).run()

    async def converged(name):
        assert await kube.find(SECRETS, name, namespace=namespace)

    with Faults(rate=0) as faults:
        kubeconfig = faults.api_server(sandbox.kubeconfig)
        await kill_at_each_write(faults, arrange=arrange, run=run, converged=converged)
