"""Annotations that cross the marks of steps."""

from tests.traces import annotation, call, kernel, rows, step


def test_steps_and_annotations_both_own_their_work_wherever_the_step_ends(warehouse):
    marks = [step(n, 100 + 100 * n, 100) for n in range(4)]
    work = [
        entry
        for n, at in enumerate(range(125, 500, 50), 1)
        for entry in (call(at, 2, n), kernel("k", at + 5, 1, n))
    ]
    # The step ends late in the annotation, early in it, and twice.
    spans = [(110, 120), (170, 120), (160, 270)]
    db = warehouse(*([*marks, annotation("batch", *span), *work] for span in spans))

    totals = """SELECT sum(self_ns), sum(gpu_total_ns) FILTER (name ^@ 'ProfilerStep'),
        sum(gpu_total_ns) FILTER (name = 'batch') FROM op_breakdown GROUP BY rank ORDER BY rank"""
    assert rows(db, totals) == [(400_000, 8000, 3000), (400_000, 8000, 3000), (400_000, 8000, 6000)]
    parents = "SELECT parent_id FROM events WHERE name = 'batch' AND rank < 2 ORDER BY rank"
    assert rows(db, parents) == [(0,), (1,)]
