"""Turn one trace file into Parquet files that are ready to commit."""

import shutil
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path, PurePath
from typing import NamedTuple

import pyarrow as pa

from tracewh.errors import BadTrace
from tracewh.formats import READER_VERSION, registry
from tracewh.formats.content import Content
from tracewh.formats.trace import Header, ReadOptions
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
from tracewh.storage import parquet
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
        schema = parquet.arrow_schema("ranks")
        columns = {field.name: pa.array([row[field.name]], field.type) for field in schema}
        commit = scratch / f"{self.info.ingest_id}.commit"
        parquet.write(commit, "ranks", [columns])
        return Ready(self.folder, commit)


def stage(
    source: Source,
    choices: Choices,
    outbox: Root,
    options: ReadOptions,
    progress: Callable[[int], None] | None = None,
) -> Staged:
    """This changes nothing outside a new folder in `outbox`, so it can run anywhere, and twice."""
    ingest_id, options = new_id(), options._replace(skip_debug=choices.skip_debug)
    with store_of(outbox).filling(ingest_id) as folder:
        scratch = folder / "scratch"
        scratch.mkdir()
        try:
            file, (source_bytes, source_stamp) = source.fetch(scratch)
            content = Content(file, progress)
            # A row of `ranks` stands for a whole file, so a second rank must not pass unseen.
            [trace] = registry.read(content, scratch, options)
            links, names = write_tables(trace, choices, folder, scratch, options.workers)
            rank = _stated_rank(source, trace.header)
            replayed = find_ops(folder, names, choices.capture, rank, scratch, options)
            store_op_infos(folder, xla_ops(trace, folder) or replayed.infos)
            note_communication(folder, names, trace.header)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    header, warn = trace.header, trace.header.warnings.append
    header.warnings += replayed.warnings
    capture = choices.capture
    if links.lost_times:
        warn(
            f"has {links.lost_times:,} event(s) whose time was lost; they are left out of figures."
        )
    if not links.device_events:
        warn("has no device events, so the GPU views are empty.")
    info = FileInfo(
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
    )
    return Staged(info, outbox / ingest_id, header)


def stage_alone(source: Source, choices: Choices, outbox: Root, cores: int) -> Staged | BadTrace:
    """As `stage`, for a process that has this file to itself."""
    with Workers(cores) as workers, workers.for_a_file():
        try:
            return stage(source, choices, outbox, ReadOptions(workers, cores + 1))
        except BadTrace as error:
            return error


def _stated_rank(source: Source, header: Header) -> int | None:
    claims = (source.rank, header.rank, *file_names.ranks([PurePath(source.path.name)]))
    return next((rank for rank in claims if rank is not None), None)
