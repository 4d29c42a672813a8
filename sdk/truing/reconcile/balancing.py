"""Which shards a replica should take or ask for. Each decides alone, from what the Leases say."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple


class Standing(NamedTuple):
    """A free shard has no holder. `heir` has asked the holder for it."""

    holder: str | None = None
    heir: str | None = None


def to_take(me: str, shards: Sequence[Standing], neglected: Collection[int]) -> list[int]:
    """Free shards up to an even share, and any that the others have `neglected`: unworked is worse than uneven."""
    loads = _loads(me, shards)
    room = max(math.ceil(len(shards) / len(loads)) - loads[me], 0)
    free = [shard for shard, standing in enumerate(shards) if standing.holder is None]
    return sorted({*free[:room], *(shard for shard in free if shard in neglected)})


def to_ask_for(me: str, shards: Sequence[Standing]) -> list[int]:
    """From the busiest, while it has two more than `me`. So a balance that is as even as it can be stays as it is."""
    if any(standing.holder is None for standing in shards):
        return []
    loads, asked = _loads(me, shards), []
    offers = {shard: holder for shard, (holder, heir) in enumerate(shards) if holder and not heir}
    while offers:
        shard = max(offers, key=lambda each: loads[offers[each]])
        holder = offers.pop(shard)
        if loads[holder] - loads[me] < 2:
            break
        asked.append(shard)
        loads[holder] -= 1
        loads[me] += 1
    return asked


def _loads(me: str, shards: Sequence[Standing]) -> Counter[str]:
    loads = Counter(heir or holder for holder, heir in shards if holder)
    loads.setdefault(me, 0)
    return loads
