"""The benchmark's operator on kopf, with its default Events and logs."""

from typing import Any

import kopf


@kopf.on.create("rivventopics")
@kopf.on.update("rivventopics")
async def reconcile(spec: kopf.Spec, patch: kopf.Patch, **_: Any) -> None:
    patch.status["phase"] = "Ready"
    patch.status["currentPartitions"] = spec["partitions"]


@kopf.on.delete("rivventopics")
async def cleanup(**_: Any) -> None:
    pass
