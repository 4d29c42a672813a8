"""Three reconcilers that work on a good day, and one that always does. Each gives an Order exactly one Invoice."""

import contextlib
import functools

import pytest

from tests.docs_code import example_code
from truing.kube import CONFIG_MAPS, SECRETS, Client, Connection, KubeError
from truing.reconcile import Backoff, Controller, Operator
from truing.testing.faults import Fault, Faults, kill_at_each_write
from truing.testing.waiting import async_eventually

ORDERS, INVOICES = CONFIG_MAPS, SECRETS
SEED = 1


def is_billed(order):
    return "billed" in order["metadata"].get("annotations", {})


async def mark_billed(order, ctx):
    await ctx.patch(ORDERS, ctx.key.name, {"metadata": {"annotations": {"billed": "yes"}}})


def invoice(ctx, **naming):
    metadata = {"namespace": ctx.key.namespace, "labels": {"order": ctx.key.name}, **naming}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata}


async def bill(order, ctx):
    if not is_billed(order):
        await ctx.apply(invoice(ctx, name=ctx.key.name))
        await mark_billed(order, ctx)


async def withdraw(order, ctx):
    issued = await ctx.client.list(INVOICES, namespace=ctx.key.namespace, label_selector=f"order={ctx.key.name}")
    for each in issued.items:
        await ctx.delete(INVOICES, each["metadata"]["name"])


async def bill_under_a_new_name(order, ctx):
    if not is_billed(order):
        await ctx.client.create(INVOICES, invoice(ctx, generateName=f"{ctx.key.name}-"))
        await mark_billed(order, ctx)


async def bill_after_saying_so(order, ctx):
    if not is_billed(order):
        await mark_billed(order, ctx)
        await ctx.apply(invoice(ctx, name=ctx.key.name))


async def withdraw_taking_errors_for_absence(order, ctx):
    with contextlib.suppress(KubeError):
        await withdraw(order, ctx)


class Shop:
    def __init__(self, sandbox, kube, namespace):
        self._sandbox, self._kube, self._namespace = sandbox, kube, namespace

    def operator(self, faults, reconcile, cleanup=withdraw):
        connection = Connection.load(faults.api_server(self._sandbox.kubeconfig))

        @contextlib.asynccontextmanager
        async def running():
            controller = Controller(
                ORDERS, reconcile, cleanup=cleanup, finalizer="shop.test/invoice", backoff=Backoff.fixed(0.02)
            )
            async with Client(connection) as client:
                yield Operator(controller, client=client, namespaces=self._namespace)

        return running

    async def order(self, number):
        await self._kube.create(ORDERS, {"metadata": {"name": f"order-{number}", "namespace": self._namespace}})
        return f"order-{number}"

    async def invoices(self, name=None):
        selector = name and f"order={name}"
        return len((await self._kube.list(INVOICES, namespace=self._namespace, label_selector=selector)).items)

    async def billed_once(self, name):
        assert is_billed(await self._kube.get(ORDERS, name, namespace=self._namespace))
        assert (count := await self.invoices(name)) == 1, f"it has {count} invoices"

    async def killed_at_each_write(self, reconcile):
        with Faults(SEED, rate=0) as faults:
            running = self.operator(faults, reconcile)

            async def run():
                async with running() as operator:
                    await operator.run_once()

            return await kill_at_each_write(faults, arrange=self.order, run=run, converged=self.billed_once)

    async def through_faults(self, reconcile, cleanup, *, rate, kinds=Fault):
        """Eight orders come and go."""

        async def all_orders(check):
            return check((await self._kube.list(ORDERS, namespace=self._namespace)).items)

        with Faults(SEED, rate=rate, kinds=kinds, delay=0.1, stall=0.2) as faults:
            async with self.operator(faults, reconcile, cleanup)() as operator, operator:
                names = [await self.order(number) for number in range(8)]
                await async_eventually(functools.partial(all_orders, lambda orders: all(map(is_billed, orders))))
                for name in names:
                    await async_eventually(functools.partial(self.invoices, name))
                assert await self.invoices() == len(names), "an order was billed twice"
                for name in names:
                    await self._kube.delete(ORDERS, name, namespace=self._namespace)
                await async_eventually(functools.partial(all_orders, lambda orders: not orders))
                assert await self.invoices() == 0, "an invoice outlived its order"
        return faults


@pytest.fixture
def shop(sandbox, kube, namespace):
    return Shop(sandbox, kube, namespace)


@pytest.mark.parametrize(
    ("reconcile", "cleanup"),
    [(bill_under_a_new_name, withdraw), (bill_after_saying_so, withdraw), (bill, withdraw_taking_errors_for_absence)],
)
async def test_a_faulty_reconciler_passes_where_nothing_goes_wrong(shop, reconcile, cleanup):
    await shop.through_faults(reconcile, cleanup, rate=0)


async def test_the_right_reconciler_survives_every_kind_of_fault(shop):
    faults = await shop.through_faults(bill, withdraw, rate=0.2)
    assert len({each.fault for each in faults.injected}) >= 5


async def test_the_right_reconciler_survives_a_kill_at_each_write(shop):
    assert await shop.killed_at_each_write(bill) == [
        "PATCH /api/v1/namespaces/*/configmaps/order-1",  # the finalizer
        "PATCH /api/v1/namespaces/*/secrets/order-2",
        "PATCH /api/v1/namespaces/*/configmaps/order-3",
    ]


async def test_a_lost_reply_catches_the_reconciler_whose_create_cannot_be_repeated(shop):
    with pytest.raises(AssertionError, match="billed twice") as raised:
        await shop.through_faults(bill_under_a_new_name, withdraw, rate=0.3, kinds=[Fault.LOST_REPLY])
    assert f"Fault seed {SEED}" in raised.value.__notes__[0]


async def test_a_kill_catches_the_reconciler_that_records_its_work_before_doing_it(shop):
    with pytest.raises(AssertionError, match="it has 0 invoices") as raised:
        await shop.killed_at_each_write(bill_after_saying_so)
    assert "killed after its write 2: PATCH /api/v1/namespaces/*/configmaps/order-2" in raised.value.__notes__[0]


async def test_a_500_catches_the_reconciler_that_takes_an_error_for_absence(shop):
    with pytest.raises(AssertionError, match="outlived its order"):
        await shop.through_faults(bill, withdraw_taking_errors_for_absence, rate=0.3, kinds=[Fault.SERVER_ERROR])


async def test_a_reconciler_that_bypasses_the_proxies_does_not_pass_unexamined(shop):
    async def nothing(*_):
        pass

    with Faults() as faults, pytest.raises(AssertionError, match="no write through the proxies"):
        await kill_at_each_write(faults, arrange=nothing, run=nothing, converged=nothing)


@pytest.mark.parametrize("name", ["test_it_survives_faults", "test_it_survives_a_kill_at_each_write"])
async def test_the_examples_pass(sandbox, kube, namespace, monkeypatch, name):
    monkeypatch.setenv("TRUING_FAULT_SEED", str(SEED))
    exec(example_code("sdk/test_faults.py"), examples := {})
    await examples[name](sandbox, kube, namespace)
