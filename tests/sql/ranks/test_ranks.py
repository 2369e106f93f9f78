import json
import re

import networkx
import pytest

from tests.critical_paths import assert_tiles, time_in
from tests.traces import annotation, call, kernel, rows, step, value

pytestmark = pytest.mark.slow

CASES = [
    "balanced",
    "balanced_skewed",
    "slow_kernel_skewed",
    "slow_loader",
    "late_start",
    "two_groups",
]
FAULTS = {"slow_kernel_skewed": 1.6, "slow_loader": 10, "late_start": 4, "two_groups": 2}
NCCL = "ncclDevKernel_Generic"


def collective(name, ts, dur, correlation, elements=1000, group="0", **more):
    args = {
        "Collective name": name,
        "In msg nelems": elements,
        "Out msg nelems": elements,
        "dtype": "Float",
        "Group size": 2,
        "Process Group Name": group,
    }
    return [call(ts - 2, 1, correlation), kernel(NCCL, ts, dur, correlation, **args, **more)]


@pytest.mark.parametrize("case", CASES)
def test_simulated_runs(reference, shared, case):
    db = reference(f"cases/ranks/{case}")
    expected = json.loads((shared / "cases/ranks/expected.json").read_text())[case]
    culprit, gain_ns = (
        expected["straggler"],
        expected["step_ns"] - expected["step_ns_without_cause"],
    )

    verdicts = rows(db, "SELECT rank, verdict, is_straggler, cause, delay_ns FROM stragglers")
    path = db.critical_path(rank="all", annotation="ProfilerStep", instance=4)

    offsets = dict(rows(db, "SELECT rank::VARCHAR, offset_ns FROM clock_offsets"))
    assert offsets == pytest.approx(expected["clock_offset_ns"], abs=5000)
    assert_tiles(path)
    assert path.window_ns == pytest.approx(expected["step_ns"], rel=0.03)
    if culprit is None:
        assert sorted(row[:3] for row in verdicts) == [
            (rank, "on_time", False) for rank in range(4)
        ]
        return
    blamed = [(rank, *why) for rank, _, is_straggler, *why in verdicts if is_straggler]
    assert blamed == [(culprit, expected["cause"], pytest.approx(gain_ns, rel=0.05))]
    mended = path.what_if({re.escape(expected["cause"]): 1 / FAULTS[case]}, ranks=[culprit])
    assert mended.window_ns == pytest.approx(expected["step_ns_without_cause"], rel=0.03)
    assert networkx.dag_longest_path_length(mended.to_networkx()) == mended.window_ns


def test_a_rank_that_is_only_held_up_is_cleared(reference):
    query = "SELECT verdict, message FROM stragglers WHERE rank = 2"

    assert rows(reference("cases/ranks/two_groups"), query) == [
        ("held_up", "It is late only because it waits for rank 3.")
    ]


def test_a_rank_that_lacks_the_step_is_left_out(reference):
    path = reference("cases/ranks/late_start").critical_path(rank="all", annotation="ProfilerStep")

    assert path.ranks == (0, 2, 3)
    assert "Rank(s) 1 lack that window" in path.warnings[0]


def test_eight_real_ranks(reference):
    db = reference("traces/public/v100_dlrm_8_ranks")
    query = """SELECT min(transfer_ns) // 1000, arg_min(rank, (dur_ns, -rank)) FROM collectives
        GROUP BY collective_id ORDER BY collective_id"""
    waits = "SELECT sum(wait_ns) // 1000 FROM collectives GROUP BY rank ORDER BY rank"
    first = (
        """SELECT DISTINCT bytes, round(bus_gb_per_s, 2) FROM collectives WHERE collective_id = 4"""
    )

    path = db.critical_path(rank="all", annotation="ProfilerStep")

    assert rows(db, query) == list(
        zip((10, 8, 7, 7, 86, 10, 20, 69), (7, 7, 7, 7, 7, 5, 5, 4), strict=True)
    )
    assert [w for (w,) in rows(db, waits)] == [5581, 11119, 3275, 9557, 6370, 6034, 3341, 1529]
    assert rows(db, first) == [(1_576_964, 32.09)]
    assert value(db, "SELECT max(abs(offset_ns)) FROM clock_offsets") <= 2000
    assert rows(db, "SELECT rank, is_straggler FROM stragglers WHERE verdict = 'suspect'") == [
        (7, False)
    ]
    assert path.window_ns == 20_823_000
    assert time_in(path, ["gpu_communication_bound"]) < 0.05 * path.window_ns


def test_sampled_ranks_are_matched_by_their_ends(reference):
    db = reference("traces/public/sampled_2_of_128")
    query = """SELECT sum((ts_ns + dur_ns) * (2 * rank - 1)) // 1000 AS apart FROM collectives
        WHERE collective_id IS NOT NULL GROUP BY collective_id ORDER BY apart"""

    assert rows(db, query) == [(-189,), (-55,), (0,), (8,), (332,)]
    assert value(db, "SELECT count(*) FROM collectives WHERE wait_ns IS NULL") == 10
    assert value(db, "SELECT bool_or(is_straggler) FROM stragglers") is False


@pytest.mark.parametrize(
    ("trace", "expected"),
    [
        (
            "a100_ddp",
            {
                ("all_reduce", 2, 15, 306684384, 46762159, 6.558),
                ("broadcast", 2, 6, 638712, 114334, 5.586),
            },
        ),
        (
            "mi300_resnet_checkpoint",
            {
                ("all_reduce", 8, 6, 70137072, 47137038, 2.604),
                ("broadcast", 8, 6, 58080, 63272, 0.918),
                (None, 8, 5, None, 24316213, None),
            },
        ),
        (
            "b200_vllm",
            {
                ("all_reduce", 8, 73, 385661952, 2119548, 318.421),
                ("all_gather", 8, 1, 402176, 21953, 16.03),
            },
        ),
    ],
)
def test_bytes_and_bandwidth_of_single_ranks(reference, trace, expected):
    db = reference(f"traces/public/{trace}")
    query = """SELECT operation, group_size, sum(calls), sum(calls * bytes), sum(total_ns),
        round(sum(bus_gb_per_s * total_ns) / sum(total_ns), 3)
        FROM collective_summary GROUP BY ALL"""

    assert set(rows(db, query)) == expected
    assert value(db, "SELECT count(wait_ns) FROM collectives") == 0
    assert "one rank" in value(db, "SELECT message FROM stragglers")


def test_gloo_ranks_on_a_noisy_machine(example):
    slow = example("ddp_straggler")
    query = "SELECT rank, cause FROM stragglers WHERE verdict <> 'on_time'"

    path = slow.critical_path(rank="all", annotation="ProfilerStep", instance=3)

    assert rows(slow, query) == [(2, "load_batch")]
    assert path.breakdown()["name"][0].as_py() == "load_batch"


def test_noise_alone_makes_no_gloo_rank_late(reference):
    db = reference("traces/recorded/ddp_baseline")

    assert rows(db, "SELECT verdict FROM stragglers") == [("on_time",)] * 4


def test_ranks_with_nothing_in_common_say_so(warehouse):
    db = warehouse(*([step(1, 5, 100), *collective("allreduce", 10, 5, 1, group=g)] for g in "01"))

    path = db.critical_path(rank="all")

    assert rows(db, "SELECT DISTINCT verdict, message FROM stragglers") == [
        ("unknown", "It has no collective in common with another rank.")
    ]
    assert rows(db, "SELECT offset_ns FROM clock_offsets ORDER BY rank") == [(0,), (None,)]
    assert "No collective joins rank(s) 1" in path.warnings[0]


def periodic(ends, waited, shift):
    calls = (
        collective("allreduce", shift + end - waited, waited, n) for n, end in enumerate(ends, 1)
    )
    return [entry for pair in calls for entry in pair]


def test_without_steps_uneven_ends_align_and_even_ones_are_ambiguous(warehouse):
    uneven = [3000 * n + 37 * n * n for n in range(1, 21)]
    even = [3000 * n for n in range(1, 21)]
    query = "SELECT DISTINCT method, wait_ns FROM collectives WHERE rank = 1"

    aligned = warehouse(periodic(uneven, 10, 0), periodic(uneven[3:], 40, 777))
    unsure = warehouse(periodic(even, 10, 0), periodic(even[3:], 40, 777))

    assert rows(aligned, query) == [("ends", 30_000)]
    assert value(aligned, "SELECT offset_ns FROM clock_offsets WHERE rank = 1") == 777_000
    assert rows(unsure, query) == [("ambiguous", None)]


def test_an_old_all_gather_takes_its_size_from_the_annotation(warehouse):
    shapes = {"Input Dims": [[4, 25]], "Input type": ["c10::Half"]}
    entries = [annotation("nccl:all_gather", 5, 10, **shapes), call(6, 1, 1), kernel(NCCL, 9, 1, 1)]

    db = warehouse(entries, distributedInfo={"world_size": 4})

    assert rows(db, "SELECT operation, bytes, bus_gb_per_s FROM collectives") == [
        ("all_gather", 800, 0.6)
    ]
