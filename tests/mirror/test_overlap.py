"""Which folders overlap."""

import itertools

from truing.mirroring.overlap import Holders

PATHS = ["", "a", "ab", "a/a", "a/b", "a/b/a", "b/a"]


def test_the_earliest_overlapping_folder_is_the_one_that_comparing_each_pair_finds():
    def overlap(one, other):
        return not one or not other or all(a == b for a, b in zip(one.split("/"), other.split("/"), strict=False))

    for path, *earlier in itertools.product(PATHS, repeat=4):
        holders = Holders()
        for number, each in enumerate(earlier):
            holders.add(each, number)
        found = ((each, number) for number, each in enumerate(earlier) if overlap(path, each))
        assert holders.first_overlapping(path) == next(found, None)
