"""Turn one trace file into Parquet files that are ready to commit."""

import shutil
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from tracewh.errors import BadTrace
from tracewh.loading.discovery import Source, printable
from tracewh.loading.record import Record, stamp
from tracewh.loading.writing import write_tables
from tracewh.readers.chrome_json import ReadOptions, read_json
from tracewh.readers.header import to_json
from tracewh.readers.trace import READER_VERSION
from tracewh.warehouse import layout, parquet
from tracewh.warehouse.staging import new_id


class Staged(NamedTuple):
    record: Record
    folder: Path
    # The other columns of `ranks`.
    details: dict[str, Any]

    def write_commit(self, origin: str) -> None:
        row = asdict(replace(self.record, origin=origin)) | self.details
        schema = parquet.arrow_schema("ranks")
        columns = {field.name: pa.array([row[field.name]], field.type) for field in schema}
        parquet.write(self.folder / layout.COMMIT, "ranks", [columns])


def stage(source: Source, staging_folder: Path, options: ReadOptions) -> Staged:
    try:
        # Taken first, so that a file that grows meanwhile is seen as changed next time.
        source_bytes, source_stamp = stamp(source.path)
    except OSError as error:
        raise BadTrace(f"cannot be read: {error.strerror}.") from error
    folder = staging_folder / new_id()
    scratch = folder / "scratch"
    scratch.mkdir(parents=True)
    try:
        trace = read_json(source.path, scratch, options)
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
        ingest_id=folder.name,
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
    return Staged(record, folder, details)


def _count(value: object) -> int | None:
    """Read a rank or a size, which some writers quote. They write -1 for none."""
    text = str(value).strip().removesuffix(".0")
    return int(text) if text.isdecimal() and len(text) < 10 else None
