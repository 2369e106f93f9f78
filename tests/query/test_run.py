import pytest

from tests.traces import rows, step
from tracewh.query.run import find_run
from tracewh.query.session import Session


def steps(*durations, first=1):
    return [step(first + n, 1000 * (first + n), dur) for n, dur in enumerate(durations)]


@pytest.mark.slow
def test_the_typical_step_is_the_median_of_a_run_or_of_a_rank(warehouse):
    db = warehouse(steps(10, 90, 20), steps(30, 40, 500))
    run = find_run(Session(db.path))

    whole, first = run.typical_step, run.of_rank(0).typical_step

    # The steps' means over ranks are 20, 65 and 260 us.
    assert (whole.step_ns, whole.step, whole.rank, whole.samples) == (65_000, 2, 0, 3)
    assert (first.step_ns, first.step, first.rank) == (20_000, 3, 0)
    paces = rows(db, "SELECT step_ns FROM _typical_step ORDER BY rank")
    assert paces == [(first.step_ns,), (40_000,)]


def test_a_step_that_all_ranks_have_stands_for_it(warehouse):
    run = find_run(Session(warehouse(steps(20, 10), steps(90, 30, first=2)).path))

    typical = run.typical_step

    assert (typical.step_ns, typical.step) == (50_000, 2)
