from tests.traces import annotation, call, frame, kernel, op, rows, value

MODEL = [
    annotation("forward", 100, 100),
    op("linear", 110, 50),
    op("mm", 120, 30),
    call(125, 5, correlation=1),
    call(155, 2, correlation=2),
    call(400, 2, correlation=3),
    op("other_thread", 120, 10, tid=11),
    kernel("gemm", 130, 40, correlation=1),
    kernel("bias", 170, 3, correlation=2),
    kernel("bare", 410, 7, correlation=3),
]


def test_paths_and_times(warehouse):
    db = warehouse(MODEL)

    query = "SELECT path, depth, self_ns, gpu_self_ns, gpu_total_ns FROM op_tree ORDER BY event_id"
    assert rows(db, query) == [
        ("forward", 0, 50_000, 0, 43_000),
        ("forward > linear", 1, 18_000, 3_000, 43_000),
        ("forward > linear > mm", 2, 25_000, 40_000, 40_000),
        ("forward > linear > mm > cudaLaunchKernel", 3, 5_000, 0, 0),
        ("forward > linear > cudaLaunchKernel", 2, 2_000, 0, 0),
        ("cudaLaunchKernel", 0, 2_000, 7_000, 7_000),
        ("other_thread", 0, 10_000, 0, 0),
    ]
    assert value(db, "SELECT sum(gpu_self_ns) FROM op_breakdown") == 50_000


def test_the_macro_gives_one_rank(warehouse):
    db = warehouse(MODEL, [op("alone", 10, 5)])

    assert rows(db, "SELECT rank, path FROM op_tree_of('job', 1)") == [(1, "alone")]


def test_frames_form_their_own_tree(warehouse):
    db = warehouse(
        [
            frame("main", 100, 100),
            frame("helper", 110, 20),
            op("inside_helper", 115, 5),
            op("crosses_helper", 125, 10),
            op("outside", 190, 20),
        ]
    )

    assert rows(db, "SELECT name, parent_id, depth FROM frames") == [
        ("main", None, 0),
        ("helper", 0, 1),
    ]
    assert rows(db, "SELECT frame_id, parent_id FROM events") == [
        (1, None),
        (0, None),
        (None, None),
    ]
