"""Kubernetes Events. They are a courtesy, so failing to write one never fails a run."""

from truing.kube import EVENTS, Forbidden, KubeError
from truing.reconcile.objects import log
from truing.reconcile.status import clipped, timestamp
from truing.reconcile.writer import Writer


class Recorder:
    def __init__(self, controller: str, *, enabled: bool) -> None:
        self._controller, self._enabled = controller, enabled
        self._last_problem: type[Exception] | None = None

    async def record(self, writer: Writer, reason: str, message: str, *, warning: bool) -> None:
        if not self._enabled:
            return
        key, resource, now = writer.key, writer.resource, timestamp()
        event = {
            "metadata": {"generateName": f"{key.name[:50].rstrip('.-')}-", "namespace": key.namespace or "default"},
            "involvedObject": {
                "apiVersion": resource.api_version,
                "kind": resource.kind,
                "namespace": key.namespace,
                "name": key.name,
                "uid": writer.uid,
            },
            "type": "Warning" if warning else "Normal",
            "reason": reason[:128],
            "message": clipped(message, 1024),
            "source": {"component": self._controller},
            "reportingComponent": self._controller,
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }
        writer.fence()
        try:
            await writer.client.create(EVENTS, event)
        except KubeError as error:
            if type(error) is not self._last_problem:
                hint = " (allow it to create events, or pass events=False)" if isinstance(error, Forbidden) else ""
                log.warning("controller %s cannot write Events%s: %s", self._controller, hint, error)
            self._last_problem = type(error)
        else:
            self._last_problem = None
