"""Read one process's set of CSV files. Each is known by its columns, whatever its name."""

import csv
import re
from collections.abc import Generator, Iterator
from concurrent.futures import Executor
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from tracewh.errors import BadTrace
from tracewh.formats import rocprof
from tracewh.formats.ahead import one_ahead
from tracewh.formats.arrays import MISSING, from_ints, lookup, single
from tracewh.formats.content import Content, as_utf8
from tracewh.formats.rocprof.records import Records, gpu_properties
from tracewh.formats.trace import Trace

_BLOCK_BYTES = 16 << 20
_NUMBERS = {
    "start": "Start_Timestamp",
    "end": "End_Timestamp",
    "pid": "Process_Id",
    "thread": "Thread_Id",
    "correlation": "Correlation_Id",
    "stream": "Stream_Id",
    "queue": "Queue_Id",
    **{f"grid{axis}": f"Grid_Size_{axis}" for axis in "XYZ"},
    **{f"block{axis}": f"Workgroup_Size_{axis}" for axis in "XYZ"},
}
_AGENTS = {"device": "Agent_Id", "source": "Source_Agent_Id", "target": "Destination_Agent_Id"}
# Every record has one of these, in capitals.
_KINDS = ("Kind", "Domain")
_KIND = re.compile(rb"\s*[A-Z0-9_]+\s*")
_NAMES = ("Kernel_Name", "Direction", "Function")


class _File:
    def __init__(self, content: Content, is_first: bool) -> None:
        self.content = content
        self.label = "" if is_first else f"goes with {content.path.name}, which "
        self.text = b"".join(as_utf8(iter([content.start()]))).decode(errors="replace")
        first_line = next(iter(self.text.splitlines()), "")
        # A spreadsheet may have saved it with another separator.
        self.separator = max(",;\t", key=first_line.count)
        self.columns = next(csv.reader([first_line], delimiter=self.separator), [])
        self.named_by = next((name for name in _NAMES if name in self.columns), None)
        self.is_cut = False

    def _lines(self) -> Iterator[bytes]:
        """Yield runs of whole lines, without the first. A label can hold a line break."""
        rest, is_first = b"", True
        for block in as_utf8(self.content.blocks(_BLOCK_BYTES)):
            rest += block
            end = rest.rfind(b"\n") + 1
            while end and rest.count(b'"', 0, end) % 2 and len(rest) - end < 1 << 16:
                end = rest.rfind(b"\n", 0, end - 1) + 1
            lines, rest = rest[:end], rest[end:]
            if is_first and lines:
                lines, is_first = lines.partition(b"\n")[2], False
            yield lines
        if rest.strip() and not is_first:
            yield from self._last(rest)

    def _last(self, line: bytes) -> Iterator[bytes]:
        """An editor may drop the last line break, but so does a cut, which shortens a number."""
        text = line.decode(errors="replace")
        fields = text.rsplit(self.separator, len(self.columns))
        numbers = [field.strip('"\r') for field in fields[-2:]]
        is_timed_last = self.columns[-1] == _NUMBERS["end"]
        self.is_cut = (
            len(next(csv.reader([" ".join(text.splitlines())], delimiter=self.separator)))
            != len(self.columns)
            or text.count('"') % 2 == 1
            or not numbers[-1]
            or (is_timed_last and len(numbers[-1]) < len(numbers[0]))
        )
        if not self.is_cut:
            yield line

    def batches(self) -> Generator[pa.RecordBatch, None, None]:
        types = dict.fromkeys(_NUMBERS.values(), pa.int64())
        types |= dict.fromkeys(
            [*_AGENTS.values(), self.named_by, *_KINDS], pa.dictionary(pa.int32(), pa.binary())
        )
        for lines in filter(bytes.strip, self._lines()):
            try:
                table = arrow_csv.read_csv(
                    pa.BufferReader(lines),
                    arrow_csv.ReadOptions(
                        use_threads=False, block_size=len(lines) + 1, column_names=self.columns
                    ),
                    arrow_csv.ParseOptions(delimiter=self.separator, newlines_in_values=True),
                    arrow_csv.ConvertOptions(
                        column_types=types,
                        include_columns=list(types),
                        include_missing_columns=True,
                    ),
                )
            except pa.ArrowInvalid as error:
                cause = " ".join(str(error).split())[:160]
                raise BadTrace(
                    f"{self.label}has a row that is not as rocprofv3 writes it ({cause}). "
                    "Use the original: a spreadsheet rounds its times."
                ) from error
            self._refuse_added_rows(table)
            yield pa.record_batch(list(map(single, table.columns)), table.column_names)

    def _refuse_added_rows(self, table: pa.Table) -> None:
        """A spreadsheet's total would pass for one more record."""
        kinds = (kind for name in _KINDS for kind in single(table[name]).dictionary.to_pylist())
        for kind in (kind for kind in kinds if not _KIND.fullmatch(kind or b"")):
            raise BadTrace(
                f"{self.label}has a row that is no record, of the kind "
                f"{(kind or b'')[:40].decode(errors='replace')!r}. Take it out."
            )


def read(content: Content, scratch: Path, workers: Executor) -> Trace:
    files = [_File(each, each is content) for each in (content, *content.companions)]
    agents = [row for file in files if "Agent_Type" in file.columns for row in _rows(file)]
    numbers, gpus = _gpus(agents)
    # Only the host's files say which process it is.
    tables = [file for file in files if "Agent_Type" not in file.columns and file.columns]
    tables.sort(key=lambda file: _NUMBERS["pid"] not in file.columns)
    records, knows_pid = None, False
    for file in tables:
        if not file.named_by or not {_NUMBERS["start"], _NUMBERS["end"]} <= set(file.columns):
            raise BadTrace(f"{file.label}lacks the columns of a trace of kernels, copies or calls.")
        with closing(one_ahead(file.batches(), workers)) as batches:
            for batch in batches:
                rows = _renamed(batch, file.named_by, numbers)
                if records is None:
                    knows_pid = (pid := rows["pid"][0].as_py()) is not None
                    pid = pid or pc.min(rows["thread"]).as_py() or 0
                    records = Records(pid, scratch, gpus)
                if pc.any(pc.not_equal(rows["pid"], records.process.pid)).as_py():
                    raise BadTrace(
                        f"{file.label}mixes several processes, whose ids cannot be told apart. "
                        "Give each its own files, with %pid% in rocprofv3's -o."
                    )
                _add(records, file.named_by, rows)
    if records is None:
        raise content.no_events(any(file.is_cut for file in files))
    trace = records.trace(None, (rocprof.member_of(content.path.name) or [""])[0], knows_pid)
    for file in files:
        cut = "ends in the middle of a row, so its last records are lost. Copy it again."
        if warning := cut if file.is_cut else file.content.warning:
            trace.header.warnings.append(file.label + warning)
            trace.header.truncated |= file.is_cut
    return trace


def _add(records: Records, named_by: str, rows: pa.RecordBatch) -> None:
    if named_by == "Kernel_Name":
        records.add_kernels(rows)
    elif named_by == "Direction":
        records.add_copies(rows.drop_columns(["device"]))
    elif (rows["domain"][0].as_py() or "").startswith("MARKER"):
        # The file does not say which ranges were pushed, and which were started.
        records.add_markers(rows.append_column("is_loose", from_ints(np.zeros(len(rows), np.int8))))
    else:
        records.add_calls(rows)


def _renamed(batch: pa.RecordBatch, named_by: str, gpus: dict[int, int]) -> pa.RecordBatch:
    def device(agent: bytes | None) -> int:
        match = re.fullmatch(rb"(GPU |Agent )?([0-9]{1,18})", agent or b"")
        if not match:
            return int(MISSING)
        return int(match[2]) if match[1] == b"GPU " else gpus.get(int(match[2]), int(match[2]))

    columns = {key: batch[name] for key, name in _NUMBERS.items()}
    for key, name in _AGENTS.items():
        devices = lookup(batch[name], device)
        columns[key] = from_ints(devices, devices != MISSING)
    for key, name in {"name": named_by, "domain": "Domain"}.items():
        texts = [text.decode(errors="replace") for text in batch[name].dictionary.to_pylist()]
        columns[key] = pa.array(texts, pa.string()).dictionary_encode().take(batch[name].indices)
    return pa.record_batch(columns | {"bytes": pa.nulls(len(batch), pa.int64())})


def _rows(file: _File) -> list[dict[str, str]]:
    text = b"".join(as_utf8(file.content.blocks(1 << 16))).decode(errors="replace")
    return list(csv.DictReader(text.splitlines(), delimiter=file.separator, restval=""))


def _gpus(agents: list[dict[str, str]]) -> tuple[dict[int, int], dict[int, dict[str, Any]]]:
    """Return each GPU's number, by its agent's, and its properties. CPUs are agents too."""

    def number(row: dict[str, str], key: str) -> int:
        return int(row[key]) if re.fullmatch("[0-9]{1,18}", row.get(key, "")) else 0

    rows = {number(row, "Logical_Node_Id"): row for row in agents if row["Agent_Type"] == "GPU"}
    numbers = {agent: place for place, agent in enumerate(sorted(rows))}
    return numbers, {
        numbers[agent]: gpu_properties(
            row.get("Product_Name"), number(row, "Cu_Count"), number(row, "Gfx_Target_Version")
        )
        for agent, row in rows.items()
    }
