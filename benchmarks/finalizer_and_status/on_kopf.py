"""The benchmark's operator on kopf, with its default logs, and without Events (its default) or with one an object."""

import os
from typing import Any

import kopf

_EVENTS = bool(os.environ["EVENTS"])


@kopf.on.create("rivventopics")
@kopf.on.update("rivventopics")
async def reconcile(body: kopf.Body, spec: kopf.Spec, patch: kopf.Patch, **_: Any) -> None:
    patch.status["phase"] = "Ready"
    patch.status["currentPartitions"] = spec["partitions"]
    if _EVENTS:
        kopf.info(body, reason="Succeeded", message="")


@kopf.on.delete("rivventopics")
async def cleanup(**_: Any) -> None:
    pass
