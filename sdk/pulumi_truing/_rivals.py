"""Finds two resources that declare one object before either is sent to the engine.

The provider finds them too, even by names that are outputs, but only at the second one's check. When `up` skips
its preview, the first may have taken the object by then.
"""

import weakref
from collections.abc import Hashable

import pulumi

_CLAIMS: weakref.WeakKeyDictionary[pulumi.Resource, dict[Hashable, list[str]]] = weakref.WeakKeyDictionary()


def claim(thing: Hashable, claimant: str) -> list[str]:
    """All who claim `thing` in this deployment. The list grows as the program goes on."""
    stack = pulumi.runtime.get_root_resource()
    claimants = _CLAIMS.setdefault(stack, {}).setdefault(thing, []) if stack is not None else []
    if claimant not in claimants:
        claimants.append(claimant)
    return claimants
