"""Reads the Secrets that hold credentials and keys, and adds generated keys to them."""

import base64
import contextlib

from truing.kube import SECRETS, Conflict, Json
from truing.reconcile import Context

Entries = dict[str, bytes]


async def read_secret(ctx: Context, name: str) -> Entries | None:
    """From the run's namespace. Only this Secret is watched, so no other is held in memory."""
    secret = await ctx.get(SECRETS, name, watch="name")
    return None if secret is None else _entries(secret)


async def add_entry(ctx: Context, name: str, key: str, value: bytes) -> Entries:
    """Never replaces a key, since that would lose what it has encrypted. Returns the entries as they then are."""
    namespace, data = ctx.key.namespace, {key: base64.b64encode(value).decode()}
    secret = await ctx.client.find(SECRETS, name, namespace=namespace)
    ctx.ensure_leading()
    with contextlib.suppress(Conflict):
        if secret is None:
            await ctx.client.create(SECRETS, {"metadata": {"name": name, "namespace": namespace}, "data": data})
        elif key not in _entries(secret):
            unchanged = {"resourceVersion": secret["metadata"]["resourceVersion"]}
            await ctx.client.patch(SECRETS, name, {"metadata": unchanged, "data": data}, namespace=namespace)
    return _entries(await ctx.client.get(SECRETS, name, namespace=namespace))


def _entries(secret: Json) -> Entries:
    return {key: base64.b64decode(value or "") for key, value in (secret.get("data") or {}).items()}
