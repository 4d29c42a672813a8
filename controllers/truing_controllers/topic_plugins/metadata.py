"""truing.metadata: common labels and annotations."""

from truing.kinds import field, model
from truing.plugins import Plugin, Run


@model()
class Config:
    labels: dict[str, str] = field(factory=dict)
    annotations: dict[str, str] = field(factory=dict)
    kinds: tuple[str, ...] = field(default=(), doc="Only objects of these kinds; by default, all.")


class Metadata(Plugin[Config]):
    """Puts them on every object that earlier plugins derived, so it belongs last."""

    async def run(self, run: Run[Config]) -> None:
        config = run.config
        for obj in run.list_derived():
            if not config.kinds or obj["kind"] in config.kinds:
                for key, values in (("labels", config.labels), ("annotations", config.annotations)):
                    obj["metadata"][key] = {**(obj["metadata"].get(key) or {}), **values}
                run.set(obj)
