"""Tells the provider of the resource options that the engine keeps from it, as they are after all transforms."""

import asyncio
import json
import weakref
from typing import Any

import attrs
import pulumi
from pulumi.runtime import settings
from pulumi.runtime._callbacks import _CallbackServicer

from truing_provider.seam import Options, state

_OURS = ("truing:index:", "pulumi-python:dynamic/truing:")
_REGISTERED: weakref.WeakKeyDictionary[pulumi.Resource, dict[int, asyncio.Future[None]]] = weakref.WeakKeyDictionary()


def options_of(opts: pulumi.ResourceOptions) -> Options:
    given = opts.custom_timeouts
    timeouts = given if isinstance(given, dict) else getattr(given, "__dict__", {})
    return Options(
        timeouts={operation: str(text) for operation, text in timeouts.items() if text},
        ignore_changes=tuple(opts.ignore_changes or ()),
        retain_on_delete=bool(opts.retain_on_delete),
    )


def transforms_so_far() -> int:
    """Grows with each transform that the program registers, since Pulumi starts a server for it."""
    monitor = settings.get_monitor()
    return sum(each._monitor is monitor for each in _CallbackServicer._servicers)


async def follow_transforms(opts: pulumi.ResourceOptions, so_far: int) -> None:
    """The engine runs `transforms` after a resource is sent, the stack's last. So ours is kept the last of those.

    Pulumi's own way to register one waits for every resource, and this is called while one is being sent.
    """

    async def register() -> None:
        if callbacks := await settings._get_callbacks():
            callbacks.register_stack_transform(_note_options)

    if (stack := pulumi.runtime.get_root_resource()) and (opts.transforms or transforms_so_far()):
        registered = _REGISTERED.setdefault(stack, {})
        if so_far not in registered:
            registered[so_far] = asyncio.ensure_future(register())
        await registered[so_far]


def _note_options(args: pulumi.ResourceTransformArgs) -> pulumi.ResourceTransformResult | None:
    props: dict[str, Any] = dict(args.props)
    if not args.type_.startswith(_OURS) or state.PROGRAM not in props:
        return None
    notes, program = state.unpacked(props.get(state.NOTES) or {}), json.loads(props[state.PROGRAM])
    before, given = state.options_from(notes), options_of(args.opts)
    ignored = tuple(dict.fromkeys([*before.ignore_changes, *given.ignore_changes]))
    after = attrs.evolve(given, ignore_changes=ignored, secrets=before.secrets)
    if (after, bool(args.opts.protect)) == (before, program["protected"]):
        return None
    notes = {key: value for key, value in notes.items() if key not in state.options_noted(before)}
    props[state.NOTES] = state.packed(notes | state.options_noted(after))
    props[state.PROGRAM] = json.dumps(program | {"protected": bool(args.opts.protect)})
    args.opts.ignore_changes = None
    return pulumi.ResourceTransformResult(props, args.opts)
