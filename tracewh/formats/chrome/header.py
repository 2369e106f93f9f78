"""Read what a trace file holds beside its entries, before and after them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from tracewh.errors import NotATrace
from tracewh.formats.chrome import grammar
from tracewh.formats.chrome.repair import Failure, Repaired, repair
from tracewh.formats.trace import MAX_NS, Header

_EVENTS = re.compile(rb'(?<!\\)"traceEvents"\s*:\s*\[')
_MEMBER = re.compile(r'[\s,]*"([^"]*)"\s*:\s*')
_AFTER_MEMBER = re.compile(r"\s*[,}]")
_CLOSE = re.compile(r"[\s,]*\}")
# Each inner object with this key costs a reading of all that precedes it.
_MAX_INNER_KEYS = 16

_OTHER_FILES = (
    (rb"version https://git-lfs", "is a Git LFS pointer, not a trace. Run `git lfs pull`."),
    (
        rb"(?is)<(?:!doctype\s+html|html|head|body|!--.*<html)",
        "is an HTML page, not a trace. Download the raw file.",
    ),
)


@dataclass
class HeaderReader:
    values: dict[str, Any] = field(default_factory=dict)
    is_bare_array: bool = False
    repaired: int = 0
    unreadable: int = 0
    is_closed: bool = False
    trailing_junk: bool = False

    def read_start(self, blocks: Iterator[bytes]) -> bytes:
        """Consume blocks up to the first entry, and return what was read beyond that."""
        data = b""
        while len(data) < 512 and (block := next(blocks, None)) is not None:
            data = (data + block).lstrip()
        if data.startswith(b"["):
            self.is_bare_array = True
            return data[1:]
        if not data.startswith(b"{"):
            raise NotATrace(_describe(data))
        searched = inner_keys = 0
        while True:
            for events in _EVENTS.finditer(data, searched):
                searched = events.end()
                if self._read_before(self._as_text(data[: events.start()])):
                    return data[events.end() :]
                if (inner_keys := inner_keys + 1) > _MAX_INNER_KEYS:
                    raise NotATrace(_describe(data))
            if len(data) > grammar.MAX_ENTRY_BYTES or (block := next(blocks, None)) is None:
                raise NotATrace(_describe(data))
            # The key may be followed by any number of blanks.
            searched = max(searched, len(data.rstrip(b" \t\r\n:")) - len(b'"traceEvents"'))
            data += block

    def read_end(self, data: bytes) -> None:
        """Read what follows the bracket that closes the entries."""
        text = self._as_text(data).strip()
        if self.is_bare_array:
            self.is_closed, self.trailing_junk = True, bool(text)
            return
        text = "{" + text.removeprefix(",")
        end = self._read_valid(text)
        if end is None:
            mended = repair(text, 0, is_entry=False)
            end = self._read_mended(mended, text)
        self.is_closed = end is not None
        self.trailing_junk = end is not None and end < len(text)

    def header(self) -> Header:
        distributed = self.values.get("distributedInfo")
        distributed = distributed if isinstance(distributed, dict) else {}
        host, devices = self.values.get("host_name"), self.values.get("deviceProperties")
        base = _base_time(self.values.get("baseTimeNanoseconds", 0))
        no_base = "has a baseTimeNanoseconds that is no time; its times are not since the epoch."
        return Header(
            _to_json(self.values),
            rank=_count(distributed.get("rank")),
            world_size=_count(distributed.get("world_size")),
            host=host.encode(errors="replace").decode() if isinstance(host, str) else None,
            devices=None if devices is None else _to_json(devices),
            base_time_ns=base or 0,
            truncated=not self.is_closed,
            repaired=self.repaired + self.unreadable,
            warnings=[no_base] if base is None else [],
        )

    def _as_text(self, data: bytes) -> str:
        try:
            return data.decode()
        except UnicodeDecodeError as error:
            # A character that the file's end cut in two is not damage of its own.
            self.repaired += error.reason != "unexpected end of data"
            return data.decode(errors="replace")

    def _read_before(self, text: str) -> bool:
        """Read the members before `traceEvents`; false if that key belongs to an inner object."""
        text = text.rstrip().removesuffix(",") + "}"
        if self._read_valid(text, whole=True) is None:
            mended = repair(text, 0, is_entry=False)
            if mended is Failure.INCOMPLETE:
                return False
            self._read_mended(mended, text)
        return True

    def _read_valid(self, text: str, whole: bool = False) -> int | None:
        try:
            values, end = grammar.STRICT.raw_decode(text)
        except RecursionError:
            raise grammar.too_deep() from None
        except ValueError:
            return None
        if whole and end < len(text):
            return None
        grammar.check_depth(text[:end])
        self.values |= values
        return end

    def _read_mended(self, mended: Repaired | Failure, text: str) -> int | None:
        if isinstance(mended, Repaired) and self._read_valid(mended.text):
            self.repaired += 1
            return len(text)
        return self._read_whole_members(text, is_cut=mended is Failure.INCOMPLETE)

    def _read_whole_members(self, text: str, is_cut: bool) -> int | None:
        """Keep each valid member. A value with nothing after it may be a cut number."""
        position = 1
        while not (close := _CLOSE.match(text, position)):
            if member := _MEMBER.match(text, position):
                try:
                    value, end = grammar.STRICT.raw_decode(text, member.end())
                except (ValueError, RecursionError):
                    pass
                else:
                    if _AFTER_MEMBER.match(text, end) or isinstance(value, dict | list):
                        grammar.check_depth(text[member.end() : end])
                        self.values[member[1]], position = value, end
                        continue
            vital = grammar.VITAL_MEMBER.search(text, member.end() if member else position + 1)
            if vital is None:
                if is_cut or position == len(text) or not text.endswith("}"):
                    return None
                self.unreadable += 1
                return len(text)
            self.unreadable += 1
            position = vital.start()
        return close.end()


def _count(value: object) -> int | None:
    """Read a rank or a size, which some writers quote. They write -1 for none."""
    text = str(value).strip().removesuffix(".0")
    return int(text) if text.isdecimal() and len(text) < 10 else None


def _base_time(value: object) -> int | None:
    try:
        base = Decimal(str(value))
        return int(base) if 0 <= base < MAX_NS else None
    except ArithmeticError:
        return None


def _to_json(value: object) -> str:
    text = grammar.without_surrogates(json.dumps(value, ensure_ascii=False))
    # A number too large for a double comes back as a word that JSON does not have.
    return json.dumps(json.loads(text, parse_constant=lambda _: None), ensure_ascii=False)


def _describe(start: bytes) -> str:
    if not start:
        return "is empty. Record or copy it again."
    for pattern, description in _OTHER_FILES:
        if re.match(pattern, start[:4096]):
            return description
    if not start.startswith(b"{"):
        return "is not a trace: it is not JSON. Give a file that a profiler wrote."
    if b'"nodes"' in start[:4096]:
        return (
            "is an execution trace, which has no traceEvents. "
            "Give the file that export_chrome_trace wrote."
        )
    if len(start) > grammar.MAX_ENTRY_BYTES:
        return f"has no traceEvents list in its first {grammar.MAX_ENTRY_BYTES >> 20} MiB."
    return "is not a trace, or ends before its events: it has no traceEvents list."
