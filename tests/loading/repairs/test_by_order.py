"""Order ties a kernel to a call only where no other tie is possible."""

import numpy as np
import pytest

from tracewh.loading.repairs.by_order import Calls, Kernels, Syncs, match


def matched(starts, issued, syncs=(), streams=None, groups=None, ready=None, began_idle=True):
    start = np.array(starts)
    kernels = Kernels(start, start + 1, np.array(streams or [0] * len(starts)))
    none = [0] * len(issued)
    calls = Calls(np.array(issued), np.array(groups or none), np.array(ready or none))
    return match(kernels, calls, Syncs(np.array(syncs, np.int64), began_idle)).tolist()


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        pytest.param({"starts": [10, 20], "issued": [1, 2]}, [0, 1], id="whole"),
        pytest.param(
            {"starts": [5, 10, 20], "issued": [1, 2], "syncs": [30]}, [-1, 0, 1], id="late"
        ),
        pytest.param({"starts": [5, 10, 20], "issued": [1, 2]}, [-1] * 3, id="late, never drained"),
        pytest.param(
            {"starts": [5, 9], "issued": [1, 2], "began_idle": False}, [-1, -1], id="both cut"
        ),
        pytest.param(
            {"starts": [10, 40, 50], "issued": [1, 2, 31, 32], "syncs": [30, 60]},
            [-1, 2, 3],
            id="a kernel dropped",
        ),
        pytest.param(
            {"starts": [10, 40, 50], "issued": [1, 31], "syncs": [30, 60]},
            [0, -1, -1],
            id="a call dropped",
        ),
        pytest.param({"starts": [2, 22], "issued": [1, 11, 21]}, [0, -1], id="sure until the drop"),
    ],
)
def test_counts_that_disagree_leave_only_the_doubtful_unlinked(case, expected):
    assert matched(**case) == expected


def test_streams_are_told_apart_by_their_process_groups():
    # The second call's kernel overtakes the first's.
    case = {"starts": [10, 20], "issued": [1, 2], "streams": [0, 1]}

    assert matched(**case) == [-1, -1]
    assert matched(**case, groups=[0, 1]) == [-1, -1]
    assert matched(**case, groups=[0, 1], ready=[19, 9]) == [1, 0]
    assert matched([10, 20, 30], [1, 2, 3], streams=[0, 1, 1], groups=[0, 1, 0]) == [1, 0, 2]
