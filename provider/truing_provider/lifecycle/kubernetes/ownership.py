"""Whether a resource may take, keep or delete an object."""

from truing.kube import Json
from truing_provider.lifecycle.data_guard import Refused
from truing_provider.lifecycle.declaration import Declaration, Recorded
from truing_provider.lifecycle.owner import Mark


def mark_for(declared: Declaration, token: str) -> Mark:
    return Mark(declared.owner, token, declared.options.retain_on_delete)


def is_recorded(recorded: Recorded, live: Json) -> bool:
    """After a create whose answer never came, state has no UID, and the token tells."""
    if recorded.uid is None:
        return (mark := Mark.of(live)) is not None and mark.token == recorded.token
    return bool(live["metadata"]["uid"] == recorded.uid)


def holds(recorded: Recorded, live: Json) -> bool:
    """Whether `live` is the very object that state recorded, and nothing has taken it since."""
    mark = Mark.of(live)
    return is_recorded(recorded, live) and (mark.token if mark else None) == recorded.token


def lost_to(declared: Declaration, recorded: Recorded, live: Json) -> str | None:
    """The other stack that has taken the object, if one has."""
    mark = Mark.of(live)
    if mark is None or holds(recorded, live) or mark.owner.stack_name == declared.owner.stack_name:
        return None
    return mark.owner.stack_name


def newly_forced(declared: Declaration, recorded: Recorded) -> bool:
    """A standing "force" does not count: two stacks would take the object from each other for ever."""
    return declared.inputs.get("adopt") == "force" and recorded.declared.inputs.get("adopt") != "force"


def refuse_taking(declared: Declaration, live: Json) -> None:
    """Raises unless a resource that does not hold the existing object may take it."""
    adopt, mark = declared.inputs.get("adopt", False), Mark.of(live)
    # A mark of this stack is from an interrupted create or a resource that is no longer declared:
    # two that are both declared have been refused already, as rivals.
    if adopt == "force" or (mark and mark.owner.stack_name == declared.owner.stack_name):
        return
    exists = f"{_address(live)} already exists"
    if mark is None or mark.releasable:
        if not adopt:
            released = f", released by the stack {mark.owner.stack_name}" if mark else ""
            raise Refused(f"{exists}{released}. Pass adopt=True to take it over, or choose another name")
        return
    raise Refused(
        f"{exists} and belongs to {mark.owner.name!r} in the stack {mark.owner.stack_name}. To hand it over, apply "
        'it there with retain_on_delete=True, remove it there, and pass adopt=True here; or pass adopt="force"'
    )


def refuse_keeping(declared: Declaration, recorded: Recorded, live: Json) -> None:
    """Raises unless a resource that is in state may write to the object now under its name."""
    if stack := lost_to(declared, recorded, live):
        if not newly_forced(declared, recorded):
            raise Refused(
                f"{_address(live)} now belongs to the stack {stack}, so this stack leaves it alone. Remove the "
                'resource from this program, which deletes nothing; adding it again with adopt="force" takes it back'
            )
    elif not is_recorded(recorded, live):
        refuse_taking(declared, live)


def _address(live: Json) -> str:
    metadata = live["metadata"]
    return f"{live['kind']} {'/'.join(filter(None, (metadata.get('namespace'), metadata['name'])))}"
