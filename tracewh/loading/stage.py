"""Turn one trace file into Parquet files that are ready to commit."""

import shutil
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path, PurePath
from typing import NamedTuple

from tracewh.errors import BadTrace
from tracewh.formats import READER_VERSION, registry
from tracewh.formats.content import Content
from tracewh.formats.trace import Header, ReadOptions, Trace
from tracewh.loading import file_names
from tracewh.loading.choices import Choices
from tracewh.loading.communication import note_communication
from tracewh.loading.discovery import Source, printable
from tracewh.loading.file_info import FileInfo
from tracewh.loading.graphs.replayed import find_ops
from tracewh.loading.workers import Workers
from tracewh.loading.writing import write_tables
from tracewh.loading.written import store_op_infos
from tracewh.loading.xla_ops import xla_ops
from tracewh.storage import integrity, parquet
from tracewh.storage.layout import Root
from tracewh.storage.staging import new_id
from tracewh.storage.store import Ready, store_of


class Staged(NamedTuple):
    info: FileInfo
    folder: Root
    header: Header

    def ready(self, origin: str, scratch: Path) -> Ready:
        """Write the commit, which is all that depends on where the file was placed."""
        row = asdict(self.header) | asdict(self.info)
        row |= {"origin": origin, "header": self.header.text}
        commit = scratch / f"{self.info.ingest_id}.commit"
        parquet.write_commit(commit, row)
        return Ready(self.folder, commit)


def stage(
    source: Source,
    choices: Choices,
    outbox: Root,
    options: ReadOptions,
    progress: Callable[[int], None] | None = None,
) -> list[Staged]:
    """Return each rank of the file.

    This changes nothing outside new folders in `outbox`, so it can run anywhere, and twice.
    """
    ingest_ids, options = [new_id()], options._replace(skip_debug=choices.skip_debug)
    with ExitStack() as stack:
        folders = [stack.enter_context(store_of(outbox).filling(ingest_ids[0]))]
        scratch = folders[0] / "scratch"
        scratch.mkdir()
        try:
            content, stamp = source.open(scratch, progress)
            traces = list(registry.read(content, scratch, options))
            ingest_ids += [new_id() for _ in traces[1:]]
            folders += [stack.enter_context(store_of(outbox).filling(n)) for n in ingest_ids[1:]]
            file = _File(source, content, stamp, len(traces), choices, options, scratch)
            staged = []
            for part, (ingest_id, folder) in enumerate(zip(ingest_ids, folders, strict=True)):
                # One that is written need not stay in memory.
                trace = traces.pop(0)
                info = _write(file, trace, part, ingest_id, folder)
                staged.append(Staged(info, outbox / ingest_id, trace.header))
            return staged
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


class _File(NamedTuple):
    source: Source
    content: Content
    stamp: tuple[int, str]
    parts: int
    choices: Choices
    options: ReadOptions
    scratch: Path


def _write(file: _File, trace: Trace, part: int, ingest_id: str, folder: Path) -> FileInfo:
    source, content, (source_bytes, source_stamp), parts, choices, options, scratch = file
    own = replace(choices, first_steps=(choices.first_step(part),))
    links, names = write_tables(trace, own, folder, scratch, options.workers)
    rank = _stated_rank(source, trace.header)
    replayed = find_ops(folder, names, choices.capture, rank, scratch, options)
    store_op_infos(folder, xla_ops(trace, folder) or replayed.infos)
    note_communication(folder, names, trace.header)

    header, warn = trace.header, trace.header.warnings.append
    header.warnings += replayed.warnings
    capture = choices.capture
    if links.lost_times:
        warn(
            f"has {links.lost_times:,} event(s) whose time was lost; they are left out of figures."
        )
    if not links.device_events:
        warn("has no device events, so the GPU views are empty.")
    return FileInfo(
        source=printable(source.path),
        source_bytes=source_bytes,
        source_stamp=source_stamp,
        ingest_id=ingest_id,
        entries=trace.entries,
        content_hash=content.digest,
        content_bytes=content.size,
        reader_version=READER_VERSION,
        truncated=header.truncated,
        skip_debug=options.skip_debug,
        stated_rank=header.rank,
        start_ns=links.start_ns,
        end_ns=links.end_ns,
        first_step=int(links.steps.min()) if len(links.steps) else None,
        last_step=int(links.steps.max()) if len(links.steps) else None,
        step_pattern=choices.steps,
        counted_starts=links.counted_starts,
        graph_capture=list(capture.files) if capture else None,
        capture_stamp=capture.stamp if capture and not replayed.is_incomplete else None,
        host=header.host,
        collective_ends=links.collective_ends.sample(),
        warnings=[f"{printable(source.path.name)} {warning}" for warning in header.warnings],
        profiler=header.profiler,
        part=part,
        parts=parts,
        device_events=links.device_events,
        world_size=header.world_size,
        files=integrity.describe(folder, options.workers),
    )


def stage_alone(
    source: Source, choices: Choices, outbox: Root, cores: int
) -> list[Staged] | BadTrace:
    """As `stage`, for a process that has this file to itself."""
    with Workers(cores) as workers, workers.for_a_file():
        try:
            return stage(source, choices, outbox, ReadOptions(workers, cores + 1))
        except BadTrace as error:
            return error


def _stated_rank(source: Source, header: Header) -> int | None:
    claims = (source.rank, header.rank, *file_names.ranks([PurePath(source.path.name)]))
    return next((rank for rank in claims if rank is not None), None)
