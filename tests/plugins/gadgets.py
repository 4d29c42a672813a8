"""The kind that these tests reconcile. Its spec tells the test plugins what to do."""

import contextlib
import json
from pathlib import Path
from typing import Any

import attrs

from tests.reconcile.widgets import Namespace, condition
from truing.kinds import ObjectMeta, ObservedStatus, field, kind, model, resource_of
from truing.kube import CONFIG_MAPS
from truing.plugins.host import Limits, Pipeline
from truing.reconcile import Backoff, Controller, Operator

FOLDER = Path(__file__).parent / "folder"
LIMITS = Limits(start_timeout=60, call_timeout=60, restart_backoff=Backoff(0.05, 1), observe_interval=0.01)


@model()
class GadgetStatus(ObservedStatus):
    watched: dict[str, Any] | None = None


@kind("plugins.test", "v1", "gadgets")
class Gadget:
    metadata: ObjectMeta
    spec: dict[str, Any] = field(factory=dict)
    status: GadgetStatus = field(factory=GadgetStatus)


GADGETS = resource_of(Gadget)


def step(plugin="test.scripted", match=None, **entry):
    return {"match": match or {}, "plugins": [{"plugin": plugin, **entry}]}


def pipeline_of(*steps, folder=FOLDER, **limits):
    return Pipeline({"steps": list(steps)}, folder=folder, limits=attrs.evolve(LIMITS, **limits))


class Bench(Namespace):
    def __init__(self, kube, name, client):
        super().__init__(kube, name)
        self.client = client

    @contextlib.asynccontextmanager
    async def operating(self, pipeline, *, kind=Gadget, derived=(), status_field=None, client=None, **options):
        async def reconcile(_, ctx):
            await pipeline.run(ctx, derived)

        # With so long a backoff, an object that recovers was woken and not retried.
        controller = Controller(kind, reconcile, **{"backoff": Backoff.fixed(600)} | options)
        controllers = pipeline.attach(controller, status_field=status_field)
        async with Operator(
            *controllers,
            services=[pipeline.serve],
            client=client or self.client,
            namespaces=self.name,
            watch_linger=0.05,
            events=False,
            shutdown_grace=0.1,
        ) as operator:
            yield operator

    async def gadget(self, name="g", metadata=None, **spec):
        return await self.create(GADGETS, name, metadata, spec=spec)

    async def edit(self, name="g", **spec):
        return await self.patch(name, {"spec": spec}, GADGETS)

    async def ready(self, reason="Succeeded", name="g"):
        """The Ready condition's message, once it has that reason."""
        return condition(await self.reason(reason, name, GADGETS))["message"]

    async def data(self, name, check=lambda data: True):
        return (await self.until(lambda raw: check(raw.get("data", {})), name, CONFIG_MAPS)).get("data", {})

    async def answer(self, name="g", check=lambda answer: True):
        """What the scripted plugin's actions returned."""
        found = await self.data(f"{name}-answer", lambda data: check(json.loads(data["json"])))
        return json.loads(found["json"])


def owned_by(owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    return {"ownerReferences": [reference | {key: owner["metadata"][key] for key in ("name", "uid")}]}


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False
