"""Find the ops of a trace's graph kernels, in its capture or in the trace itself."""

import shutil
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from tracewh.errors import BadTrace, NotATrace, StoreError, TracewhError
from tracewh.formats import registry
from tracewh.formats.trace import ReadOptions
from tracewh.loading.choices import Capture, Choices
from tracewh.loading.discovery import discover
from tracewh.loading.graphs import captures
from tracewh.loading.graphs.contexts import Contexts
from tracewh.loading.graphs.matching import Matcher
from tracewh.loading.graphs.sequences import Recording, may_run_eagerly, replays
from tracewh.loading.writing import write_tables
from tracewh.loading.written import OpInfo

# A few small kernels often go unmatched, which is not worth a warning.
_WARN_BELOW = 0.95


class Replayed(NamedTuple):
    infos: list[OpInfo]
    # Each continues a sentence that starts with the trace's name.
    warnings: list[str]
    # Whether a file of the capture was missing or damaged, and so is worth another try.
    is_incomplete: bool = False


def find_ops(
    folder: Path,
    names: Collection[str],
    capture: Capture | None,
    rank: int | None,
    scratch: Path,
    options: ReadOptions,
) -> Replayed:
    """`folder` holds the trace's data files, and `names` are those of its events."""
    # A reader keeps one more chunk ahead than it has cores.
    cores = options.chunks_ahead - 1 or 1
    launches = [name for name in names if "GraphLaunch" in name]
    captures_itself = any("StreamBeginCapture" in name for name in names)
    may_align = launches and (capture or captures_itself or may_run_eagerly(folder, launches))
    graphs = replays(folder, cores) if may_align else []
    if not graphs:
        unused = "has no kernels of a graph, so --graph-capture was not used."
        return Replayed([], [unused] if capture and capture.is_named else [])

    files = captures.of_rank(capture.files, rank) if capture else []
    recordings, problems = _read(files, scratch, options, cores)
    if capture and capture.is_named and not recordings:
        raise BadTrace(f"was not loaded: {problems[0]}")
    warnings = [f"lacks the ops of a graph: {problem}" for problem in problems[:1]]
    matcher = Matcher([*recordings, Recording(folder, "", cores)])
    fits = [matcher.best_fits(graph) for graph in graphs]
    contexts = Contexts((fit for some in fits for fit in some), cores)

    infos, aligned_ns, shaped_ns, is_used = [], 0, 0, False
    for graph, some in zip(graphs, fits, strict=True):
        is_used |= any(fit.launches.folder != folder for fit in some)
        for place, kernel in contexts.of_kernels(some).items() if some else ():
            infos.append(OpInfo(kernel.fields, graph.event_ids[:, place]))
            aligned_ns += int(graph.total_ns[place])
            shaped_ns += int(graph.total_ns[place]) * (not kernel.lost_shapes)
    if recordings:
        total_ns = sum(int(graph.total_ns.sum()) for graph in graphs) or 1
        label = files[0] + (f" (with {len(files) - 1:,} more)" if files[1:] else "")
        warnings += _shortfalls(label, is_used, aligned_ns / total_ns, shaped_ns / total_ns)
    return Replayed(infos, warnings, bool(problems))


def _read(
    files: list[str], scratch: Path, options: ReadOptions, cores: int
) -> tuple[list[Recording], list[str]]:
    """Write each file's tables where they are never committed. Return also what went wrong."""
    recordings, problems, others = [], [], []
    for number, path in enumerate(files):
        folder = scratch / f"capture{number}"
        (work := folder / "scratch").mkdir(parents=True)
        try:
            [source] = discover([path])
            trace, *_ = registry.read(source.open(work)[0], work, options)
            write_tables(trace, Choices(), folder, work, options.workers)
            recordings.append(Recording(folder, source.path.name, cores))
        except NotATrace as error:
            others.append(f"the capture {path} {error}")
        except BadTrace as error:
            problems.append(f"the capture {path} {error}")
        except StoreError:
            raise
        except TracewhError:
            problems.append(f"the capture {path} is gone. Give it again with --graph-capture.")
        finally:
            shutil.rmtree(work, ignore_errors=True)
    # A folder of captures may hold other files too.
    return recordings, problems + ([] if recordings else others)


def _shortfalls(capture: str, is_used: bool, aligned: float, shaped: float) -> Iterator[str]:
    if not is_used:
        yield (
            f"replays no graph that {capture} is seen to capture. "
            "Give the capture of the same model and settings."
        )
    elif aligned < _WARN_BELOW:
        yield (
            f"has no op for {1 - aligned:.0%} of its graphs' kernel time, which aligns with "
            f"nothing in {capture}. Give the captures of all batch sizes."
        )
    elif shaped < _WARN_BELOW:
        yield (
            f"has no shapes for {1 - shaped:.0%} of its graphs' kernel time: what fits it in "
            f"{capture} is of several sizes, of another size, or not whole."
        )
