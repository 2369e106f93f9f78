"""What tests ask of any critical path, and the traces whose paths were worked out by hand."""

import numpy as np

from tests.folders import ROOT

WHAT_IF = ROOT / "tests/cases/what_if"


def assert_tiles(path):
    segments = path.segments()
    starts, durations = segments["ts_ns"].to_numpy(), segments["dur_ns"].to_numpy()
    assert (durations > 0).all()
    edges = np.append(starts, path.start_ns + path.window_ns)
    assert edges[0] == path.start_ns
    assert (starts + durations == edges[1:]).all()


def time_in(path, classes):
    return sum(row["dur_ns"] for row in path.summary().to_pylist() if row["bound_by"] in classes)
