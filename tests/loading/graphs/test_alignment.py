from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracewh.loading.graphs.alignment import by_name, by_position

LAYERS = [1, 2, 3, 4] * 24


def longest_common(left, right):
    """Every longest common subsequence, by brute force."""
    for size in range(min(len(left), len(right)), -1, -1):
        found = [
            set(zip(own, other, strict=True))
            for own in combinations(range(len(left)), size)
            for other in combinations(range(len(right)), size)
            if [left[i] for i in own] == [right[j] for j in other]
        ]
        if found:
            return found


@given(*[st.lists(st.integers(0, 2), max_size=6)] * 2)
def test_the_pairs_are_those_that_every_longest_subsequence_has(replayed, captured):
    certain = set.intersection(*longest_common(replayed, captured))

    pairs = by_name(replayed, captured).pairs

    if sorted(replayed) == sorted(captured):
        assert certain <= pairs.items()
        assert sorted(pairs.values()) == list(range(len(captured)))
    else:
        assert pairs.items() == certain


def test_a_missing_kernel_does_not_shift_equal_layers():
    alignment = by_name(LAYERS[:18] + LAYERS[19:], LAYERS)

    assert alignment.pairs == {place: place + (place >= 18) for place in range(95)}
    assert (alignment.unpaired, alignment.replaced) == (1, 0)


def test_another_kernel_in_the_same_place_counts_as_replaced():
    assert by_name([1, 9, 3, 1, 9, 3], [1, 2, 3, 1, 2, 3])[1:] == (4, 2)


def test_kernels_of_parallel_branches_may_change_places():
    assert by_name([1, 3, 2, 4], [1, 2, 3, 4]) == ({0: 0, 1: 2, 2: 1, 3: 3}, 0, 0)


@pytest.mark.parametrize(
    ("replayed", "captured", "calls"),
    [
        ([7, 8, 7], [None] * 4, [1, 2, 1, 2]),
        ([7, 8, 9], [None] * 3, [1, 2, 3]),
        ([7, 8, 7, 8, 5], [None] * 4 + [6], [1, 2, 1, 2, 3]),
        ([7, 8, 7, 8, -2], [None] * 5, [1, 2, 1, 2, 3]),
    ],
    ids=["another length", "no evidence", "another name", "a memset for a kernel"],
)
def test_nameless_launches_are_not_paired_on_a_guess(replayed, captured, calls):
    assert by_position(replayed, captured, calls) is None
