"""Turn one trace file into Parquet files that are ready to commit."""

import shutil
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from tracewh.formats.chrome.header import to_json
from tracewh.formats.chrome.reader import ReadOptions, read_json
from tracewh.formats.trace import READER_VERSION
from tracewh.loading.discovery import Source, printable
from tracewh.loading.record import Record
from tracewh.loading.writing import write_tables
from tracewh.storage import parquet
from tracewh.storage.layout import Root
from tracewh.storage.staging import new_id
from tracewh.storage.store import Ready, store_of


class Staged(NamedTuple):
    record: Record
    folder: Root
    # The other columns of `ranks`.
    details: dict[str, Any]

    def ready(self, origin: str, scratch: Path) -> Ready:
        """Write the commit, which is all that depends on where the file was placed."""
        row = asdict(replace(self.record, origin=origin)) | self.details
        schema = parquet.arrow_schema("ranks")
        columns = {field.name: pa.array([row[field.name]], field.type) for field in schema}
        commit = scratch / f"{self.record.ingest_id}.commit"
        parquet.write(commit, "ranks", [columns])
        return Ready(self.folder, commit)


def stage(source: Source, outbox: Root, options: ReadOptions) -> Staged:
    """This changes nothing outside a new folder in `outbox`, so it can run anywhere, and twice."""
    ingest_id = new_id()
    with store_of(outbox).filling(ingest_id) as folder:
        record, details = _write(source, ingest_id, folder, options)
    return Staged(record, outbox / ingest_id, details)


def _write(
    source: Source, ingest_id: str, folder: Path, options: ReadOptions
) -> tuple[Record, dict[str, Any]]:
    scratch = folder / "scratch"
    scratch.mkdir()
    try:
        file, (source_bytes, source_stamp) = source.fetch(scratch)
        trace = read_json(file, scratch, options)
        links = write_tables(trace, folder, scratch, options.workers)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)

    facts, header = trace.facts, trace.facts.header
    warnings = list(facts.warnings)
    if links.lost_times:
        warnings.append(
            f"has {links.lost_times:,} event(s) whose time was lost; they are left out of figures."
        )
    if not links.device_events:
        warnings.append("has no device events, so the GPU views are empty.")
    distributed = header.get("distributedInfo")
    distributed = distributed if isinstance(distributed, dict) else {}
    record = Record(
        source=printable(source.path),
        source_bytes=source_bytes,
        source_stamp=source_stamp,
        ingest_id=ingest_id,
        entries=facts.entries,
        content_hash=facts.content_hash,
        content_bytes=facts.content_bytes,
        reader_version=READER_VERSION,
        truncated=facts.truncated,
        skip_debug=options.skip_debug,
        stated_rank=_count(distributed.get("rank")),
        start_ns=links.start_ns,
        end_ns=links.end_ns,
        first_step=int(links.steps.min()) if len(links.steps) else None,
        last_step=int(links.steps.max()) if len(links.steps) else None,
        warnings=[f"{printable(source.path.name)} {warning}" for warning in warnings],
    )
    host, devices = header.get("host_name"), header.get("deviceProperties")
    details = {
        "world_size": _count(distributed.get("world_size")),
        "repaired": facts.repaired,
        "base_time_ns": facts.base_time_ns,
        "host": host.encode(errors="replace").decode() if isinstance(host, str) else None,
        "devices": None if devices is None else to_json(devices),
        "header": to_json(header),
    }
    return record, details


def _count(value: object) -> int | None:
    """Read a rank or a size, which some writers quote. They write -1 for none."""
    text = str(value).strip().removesuffix(".0")
    return int(text) if text.isdecimal() and len(text) < 10 else None
