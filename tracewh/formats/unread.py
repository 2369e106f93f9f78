"""Name the files of other profilers, which tracewh does not read, and say what to do instead."""

import re

# A pattern for a file's start, one for its name, and the rest of a sentence.
_OTHERS = (
    (
        rb"NVR\0",
        r"\.ncu-repz?$",
        "is an Nsight Compute report, which replays single kernels and has no timeline. "
        "Open it in ncu-ui, or record the job with `nsys profile`.",
    ),
    (
        rb"(?!)",
        r"\.qdstrm$",
        "is an Nsight Systems stream that was never made a report. Run QdstrmImporter on it.",
    ),
    (
        rb"(?!)",
        r"^(?:CUPTI_ACTIVITY_KIND_KERNEL|StringIds)\.parquet$",
        "is part of an Nsight Systems export to Parquet, which tracewh does not read. Run "
        "`nsys export --type=sqlite --include-blobs=true` on the report, and give that file.",
    ),
    (
        # Up to 20 lines of text, and then the heading of a trace, in any case.
        rb"(?i)(?:[^\0\r\n]{0,999}[\r\n]){0,20}?(?![^\r\n]*counter_name)"
        rb'(?=[^\r\n]*correlation_id)(?=[^\r\n]*start_timestamp)[\w"; ,\t]*[\r\n]',
        r"(?!)",
        "looks like a CSV of rocprofv3's that was edited. Its first line must name the columns as "
        "rocprofv3 does, and end in a line feed. Give the original.",
    ),
    (
        rb"(?s)\x80[\x02-\x05].{0,64}segments.{0,64}(?:device|address)",
        r"(?!)",
        "is a PyTorch memory snapshot, which has no timeline of ops. Open it at "
        "pytorch.org/memory_viz, or record a trace with profile_memory=True.",
    ),
)
_PERFETTO = (
    "is a Perfetto protobuf trace, which tracewh does not read. Give the profiler's own output, "
    "or convert it with `traceconv json`."
)
_PACKET = re.compile(rb"\n([\x80-\xff]{0,3}[\x01-\x7f])")
_BINARY = re.compile(rb"[\x00-\x08]")


def why_unread(start: bytes, name: str) -> str | None:
    for content, named, reason in _OTHERS:
        if re.match(content, start) or re.search(named, name):
            return reason
    is_named = name.endswith((".pftrace", ".perfetto-trace")) and start.startswith(b"\n")
    return _PERFETTO if is_named or _is_packets(start) else None


def _is_packets(start: bytes) -> bool:
    """Perfetto writes one field again and again: its number, a length, and that many bytes."""
    at = packets = 0
    while packet := _PACKET.match(start, at):
        at = packet.end() + sum((byte & 0x7F) << 7 * n for n, byte in enumerate(packet[1]))
        packets += 1
    is_whole = at == len(start) or (at >= len(start) - 4 and packets > 1)
    return packets > 0 and is_whole and bool(_BINARY.search(start))
