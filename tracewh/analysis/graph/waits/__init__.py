"""The edges where host and device, two streams or two threads wait for each other.

`launches` and half of `syncs` follow from what the trace records. Each other module infers one kind
of wait, and states its evidence. docs/guides/critical-path.md lists them all.
"""

from tracewh.analysis.graph.waits import (
    copies,
    full_queue,
    launches,
    other_streams,
    polling,
    syncs,
    xla,
)
from tracewh.analysis.graph.waits.scene import Scene


def add_waits(scene: Scene) -> None:
    xla.add(scene)
    if len(scene.device.rows):
        # `other_streams` explains what the others leave, so it comes last.
        for kind in (launches, copies, syncs, full_queue, polling, other_streams):
            kind.add(scene)
