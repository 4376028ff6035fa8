"""Keep the splits that were published, and make the missing ones without parting related images."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pfa_core.datasets.leaks import Link

SHARES = {"train": 0.7, "val": 0.2, "test": 0.1}
SHARES_BESIDE_A_TEST_SPLIT = {"train": 0.9, "val": 0.1}


def _groups(members: Sequence[int], links: Sequence[Link]) -> list[list[int]]:
    leader = {member: member for member in members}

    def lead(member: int) -> int:
        while leader[member] != member:
            leader[member] = leader[leader[member]]
            member = leader[member]
        return member

    for a, b, _ in links:
        if a in leader and b in leader:
            leader[lead(a)] = lead(b)
    groups = defaultdict(list)
    for member in members:
        groups[lead(member)].append(member)
    return list(groups.values())


def _deal(groups: list[list[int]], shares: dict[str, float], seed: int) -> dict[int, str]:
    """Give each group in turn to the split that has the least of its share."""
    shuffled = [groups[index] for index in np.random.default_rng(seed).permutation(len(groups))]
    large = sum(map(len, groups)) / 20
    held = dict.fromkeys(shares, 0)
    dealt: dict[int, str] = {}
    for group in sorted(shuffled, key=lambda group: -len(group) if len(group) > large else 0):
        split = min(shares, key=lambda name: held[name] / shares[name])
        held[split] += len(group)
        dealt |= dict.fromkeys(group, split)
    return dealt


def assign_splits(
    published: Sequence[str | None], sources: Sequence[int], links: Sequence[Link], seed: int
) -> list[str]:
    """A split for every image, given its published split, if any, and the number of its source.

    A source with a test split and no validation gives a tenth of its training images to validation.
    A source with neither is split 70/20/10. Images that a split source does not place join training.
    """
    held = defaultdict(set)
    for source, split in zip(sources, published, strict=True):
        held[source].add(split)
    splits = [split or "train" for split in published]
    loose = [i for i, source in enumerate(sources) if splits[i] == "train" and "val" not in held[source]]
    unsplit = {index for index in loose if "test" not in held[sources[index]]}
    beside_test = [index for index in loose if index not in unsplit]
    dealt = _deal(_groups(beside_test, links), SHARES_BESIDE_A_TEST_SPLIT, seed)
    splits = [dealt.get(index, split) for index, split in enumerate(splits)]
    anchors = {a: splits[b] for x, y, _ in links for a, b in ((x, y), (y, x)) if a in unsplit and b not in unsplit}
    free = []
    for group in _groups(sorted(unsplit), links):
        if anchored := [anchors[index] for index in group if index in anchors]:
            dealt |= dict.fromkeys(group, anchored[0])
        else:
            free.append(group)
    dealt |= _deal(free, SHARES, seed)
    return [dealt.get(index, split) for index, split in enumerate(splits)]


def find_leaks(splits: Sequence[str], links: Sequence[Link]) -> list[Link]:
    """The links that cross splits, each with the image nearer to training first."""
    rank = list(SHARES).index
    return [
        (a, b, reason) if rank(splits[a]) < rank(splits[b]) else (b, a, reason)
        for a, b, reason in links
        if splits[a] != splits[b]
    ]
