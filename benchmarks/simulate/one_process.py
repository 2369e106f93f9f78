"""The program of a drawn job that has one process."""

import random

from benchmarks.simulate import graphs
from benchmarks.simulate.experiment import Experiment
from benchmarks.simulate.interludes import INTERLUDES
from benchmarks.simulate.phases import Phases, compute
from benchmarks.simulate.plan import Plan, spread
from benchmarks.simulate.process import Node, Process
from benchmarks.simulate.quirks import FULL_QUEUES, GRAPHS, Quirk


def run(plan: Plan, experiment: Experiment) -> list[Process]:
    program = _Program(plan, Process(plan.machine, experiment, plan.seed))
    for step in range(plan.steps):
        program.step(step)
    return [program.process]


class _Program:
    def __init__(self, plan: Plan, process: Process) -> None:
        self.process, self._plan, self._phases = process, plan, Phases(plan)
        rng = random.Random(f"{plan.seed} program")
        self._interludes = [make(plan, rng) for q, make in INTERLUDES.items() if q in plan.quirks]
        # Most interludes empty the queue, which then needs a whole step to fill.
        self._period = plan.layers if plan.quirks & FULL_QUEUES else rng.choice([1, 1, 2, 3])
        self._first_backward = rng.choice([plan.layers, plan.layers // 2 + 1])
        self._first_on_second_gpu = rng.randrange(1, plan.layers)
        self._crossing_ns = max(5_000, plan.layer_ns * spread(rng, 0.02, 0.6))
        self._graph: list[Node] = []
        if plan.quirks & GRAPHS:
            shape = graphs.chain if Quirk.GRAPH_CHAIN in plan.quirks else graphs.forks
            self._graph = shape(plan, process, rng)
        if Quirk.EARLIER_WORK in plan.quirks:
            step_ns = plan.layers * plan.layer_ns
            process.run_unrecorded(round(2e6 + step_ns * rng.uniform(0.8, 3)))

    def step(self, number: int) -> None:
        process, crosses = self.process, Quirk.CROSSING_MARKS in self._plan.quirks
        # Time in a poll or on another thread is not the annotation's to shorten.
        is_one_thread = self._first_backward == self._plan.layers
        scalable = crosses and is_one_thread and Quirk.POLLING not in self._plan.quirks
        with process.op("train_batch", cat="user_annotation", scalable=scalable):
            process.stream = (0, process.stream[1])
            self._phases.prepare(process, number)
            if self._graph:
                self._replay_graph()
            else:
                self._run_layers()
            self._phases.conclude(process)
            if crosses:
                process.mark_step()
                process.experiment.step += 1
        if not crosses:
            process.mark_step()

    def _replay_graph(self) -> None:
        with self.process.op("aten::copy_", scalable=True):
            self.process.copy("from_pinned", 4_000)
        self.process.launch_graph(self._graph)
        for interlude in self._interludes:
            interlude(self.process)

    def _run_layers(self) -> None:
        for layer in range(self._first_backward):
            self._run_layer(layer)
        if self._first_backward == self._plan.layers:
            return
        with self.process.backward_thread():
            for layer in range(self._first_backward, self._plan.layers):
                with self.process.op("autograd::engine::evaluate_function: LayerBackward0"):
                    self._run_layer(layer)

    def _run_layer(self, layer: int) -> None:
        process = self.process
        if Quirk.TWO_GPUS in self._plan.quirks and layer == self._first_on_second_gpu:
            source, process.stream = process.stream, (1, process.stream[1])
            with process.op("aten::to"), process.op("aten::copy_"):
                process.copy("peer", self._crossing_ns, source)
                process.stream_wait(process.stream, on=source)
        compute(process, self._plan.layer)
        if (layer + 1) % self._period == 0:
            for interlude in self._interludes:
                interlude(process)
