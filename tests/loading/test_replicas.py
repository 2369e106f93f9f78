"""Data-parallel replicas whose files repeat the same ranks."""

import numpy as np
import pyarrow as pa
import pytest

import tracewh
from tests.traces import kernel, op, rows, write_trace
from tracewh.loading.replicas import CollectiveEnds, compare_ends


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "collective"),
    [("dp{replica}_pp0_tp{rank}", "custom"), ("host_{replica}{rank}", "ncclDevKernel_AllReduce")],
)
def test_ranks_join_their_own_replica_though_another_starts_closer(tmp_path, name, collective):
    for replica, ends in enumerate([(900, 2000, 2500, 4000), (1100, 1700, 3100, 3600)]):
        for rank in (0, 1):
            work = [kernel(collective, end - 9, 9, device=replica) for end in ends]
            path = tmp_path / "t" / f"{name.format(replica=replica, rank=rank)}.json"
            write_trace(path, [op("serve", 1 + 50 * (replica ^ rank), 5000), *work], rank)

    db = tracewh.ingest(tmp_path / "t", tmp_path / "wh")

    query = "SELECT count(DISTINCT rank), count(DISTINCT device) FROM _device_events GROUP BY run"
    assert rows(db, query) == [(2, 1), (2, 1)]


def test_samples_of_long_recordings_agree_though_one_began_later():
    def sample(ends):
        found, names = CollectiveEnds(), pa.array(["ncclKernel"] * len(ends)).dictionary_encode()
        found.add(names, np.ones(len(ends), np.bool_), ends)
        return found.sample()

    own, other = np.random.default_rng(0).integers(10**5, 10**6, (2, 5000)).cumsum(axis=1)

    assert len(sample(own)) <= 65
    assert compare_ends(sample(own), sample(own[1700:] + 900)) == (True, 900)
    assert not compare_ends(sample(own), sample(other))[0]
