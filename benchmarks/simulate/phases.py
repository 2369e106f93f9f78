"""The parts of a step that every simulated program has."""

import random
from collections.abc import Iterable

from benchmarks.simulate.plan import Plan, Work, spread
from benchmarks.simulate.process import Process
from benchmarks.simulate.quirks import Quirk

_PREPARATIONS = ("collate_batch", "aten::stack", "schedule_requests")


class Phases:
    def __init__(self, plan: Plan) -> None:
        self._plan, rng = plan, random.Random(f"{plan.seed} phases")
        self._preparation = rng.choice(_PREPARATIONS)
        share = spread(rng, 0.001, 0.01) if rng.random() < 0.5 else spread(rng, 0.03, 0.6)
        self._preparation_ns = share * plan.layers * plan.layer_ns
        self._syncs_device = "device_sync" in plan.machine.calls and rng.random() < 0.4
        self._stalls_ns = {
            step: round(spread(rng, 1e6, 8e6))
            for step in rng.sample(range(plan.steps), rng.randint(1, 2))
            if Quirk.BUFFER_STALLS in plan.quirks
        }

    def prepare(self, process: Process, step: int) -> None:
        process.experiment.step = step
        process.stall_ns = self._stalls_ns.get(step, 0)
        with process.op(self._preparation, scalable=True):
            process.spend(self._preparation_ns)

    def conclude(self, process: Process) -> None:
        with process.op("aten::mean", scalable=True):
            process.launch("void at::native::reduce_kernel<128, 4, MeanOps<float>>()", 6_000)
        if not self._plan.syncs_each_step:
            return
        if self._syncs_device:
            process.sync(whole_device=True)
        else:
            with process.op("aten::item"):
                process.copy("to_pinned", 2_500)
                process.sync()


def compute(process: Process, layer: Iterable[Work], size: float = 1) -> None:
    for work in layer:
        with process.op(work.op, scalable=True):
            process.launch(work.kernel, work.dur_ns * size)


def collective_args(
    name: str, ranks: Iterable[int], place: int, group: int = 0
) -> dict[str, object]:
    members = list(ranks)
    return {
        "Collective name": name,
        "dtype": "BFloat16",
        "In msg nelems": 1 << 22,
        "Out msg nelems": (len(members) if "allgather" in name else 1) << 22,
        "Group size": len(members),
        "Process Group Name": str(group),
        "Process Group Ranks": str(members),
        "Rank": place,
    }
