"""The kind that these tests reconcile, and ways to look at it."""

from truing.kinds import ObjectMeta, ObservedStatus, field, kind, model, resource_of
from truing.kube import CONFIG_MAPS, EVENTS
from truing.testing.waiting import async_eventually


@model()
class WidgetSpec:
    size: int = 1
    uses: str = ""


@model()
class WidgetStatus(ObservedStatus):
    phase: str | None = None
    seen_size: int | None = None
    notes: dict[str, str] = field(factory=dict)


@kind("reconcile.test", "v1", "widgets")
class Widget:
    metadata: ObjectMeta
    spec: WidgetSpec = field(factory=WidgetSpec)
    status: WidgetStatus = field(factory=WidgetStatus)


WIDGETS = resource_of(Widget)


def condition(raw, type="Ready"):
    return next((each for each in raw.get("status", {}).get("conditions", []) if each["type"] == type), {})


def config_map(name, labels=None, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": labels or {}}, "data": data}


class Namespace:
    """One test's objects, through the administrator's client."""

    def __init__(self, kube, name):
        self.kube, self.name = kube, name

    async def create(self, resource, name, metadata=None, **body):
        return await self.kube.create(
            resource, {"metadata": {"name": name, "namespace": self.name, **(metadata or {})}, **body}
        )

    async def widget(self, name="w", metadata=None, **spec):
        return await self.create(WIDGETS, name, metadata, spec=spec)

    async def config_map(self, name, labels=None, **data):
        return await self.create(CONFIG_MAPS, name, {"labels": labels}, data=data)

    async def find(self, name="w", resource=WIDGETS):
        return await self.kube.find(resource, name, namespace=self.name)

    async def patch(self, name, patch, resource=WIDGETS, **options):
        return await self.kube.patch(resource, name, patch, namespace=self.name, **options)

    async def delete(self, name="w", resource=WIDGETS):
        await self.kube.delete(resource, name, namespace=self.name)

    async def names(self, resource):
        return [each["metadata"]["name"] for each in (await self.kube.list(resource, namespace=self.name)).items]

    async def events(self):
        items = (await self.kube.list(EVENTS, namespace=self.name)).items
        items.sort(key=lambda event: int(event["metadata"]["resourceVersion"]))
        return [(event["type"], event["reason"]) for event in items]

    async def until(self, check, name="w", resource=WIDGETS):
        async def look():
            raw = await self.find(name, resource)
            assert raw is not None and check(raw), raw
            return raw

        return await async_eventually(look)

    async def reason(self, reason, name="w", resource=WIDGETS):
        """The object, once Ready has that reason at its current generation."""

        def reached(raw):
            current = raw.get("status", {}).get("observedGeneration") == raw["metadata"]["generation"]
            return current and condition(raw)["reason"] == reason

        return await self.until(reached, name, resource)

    async def gone(self, name="w", resource=WIDGETS):
        async def look():
            return await self.find(name, resource) is None

        await async_eventually(look)


async def settle(operator, here, *resources):
    """Returns when the operator has seen all earlier writes to these kinds, and has no work left."""

    async def caught_up(resource):
        cache = operator.cache(resource)
        listed = await here.kube.list(resource, namespace=here.name)  # anew each time: the operator may be writing
        versions = {each["metadata"]["name"]: int(each["metadata"]["resourceVersion"]) for each in listed.items}
        held = {each["metadata"]["name"]: each["metadata"] for each in cache.list(namespace=here.name)}
        return (
            cache.synced
            and held.keys() == versions.keys()
            and all(int(held[name]["resourceVersion"]) >= version for name, version in versions.items())
        )

    def idle():
        busy = ("workqueue_depth", "controller_runtime_active_workers")
        return not any(
            each.value for family in operator.registry.collect() if family.name in busy for each in family.samples
        )

    async def settled():
        return all([await caught_up(resource) for resource in resources]) and idle()

    await async_eventually(settled)
