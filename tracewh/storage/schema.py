"""The stored tables, declared once for the writer, the table views and the docs.

Columns may be added, since older files read them as NULL. None may be removed or retyped.
"""

from typing import NamedTuple

from tracewh.formats import KINDS


class Column(NamedTuple):
    name: str
    type: str
    doc: str


class Table(NamedTuple):
    doc: str
    columns: tuple[Column, ...]


def _table(doc: str, *columns: tuple[str, str, str]) -> Table:
    return Table(doc, tuple(Column(*column) for column in columns))


# These two come from a file's path, and are not stored in it.
PARTITION = (
    Column("run", "VARCHAR", "Run the trace belongs to."),
    Column("rank", "INTEGER", "Process within the run."),
)

_EVENT_ID = ("event_id", "BIGINT", "Index of the entry in the trace file.")
_NAME = ("name", "VARCHAR", "Name as recorded.")
_CAT = ("cat", "VARCHAR", "Category as recorded.")
_PID = ("pid", "VARCHAR", "Process as recorded.")
_TID = ("tid", "VARCHAR", "Thread as recorded.")
_TS = ("ts_ns", "BIGINT", "Start, since the epoch if the trace says so; NULL if the time was lost.")
_DUR = ("dur_ns", "BIGINT", "Duration; NULL if the entry has none.")
_SYMBOL_ID = ("symbol_id", "BIGINT", "First 8 bytes of the MD5 of the name, big-endian, signed.")
_ARGS = ("args", "VARCHAR", "The entry's args, as JSON.")
_EXTRA = ("extra", "VARCHAR", "Whatever else the entry held, as JSON; NULL if nothing.")
_TREE = (
    ("depth", "INTEGER", "Number of ancestors; NULL outside the tree."),
    ("self_ns", "BIGINT", "Duration less the time that its children cover."),
    ("tree_index", "BIGINT", "Place in a depth-first walk of the rank's threads."),
    ("descendants", "BIGINT", "Size of the subtree below, which takes the next tree indexes."),
)

TABLES = {
    "events": _table(
        "Every entry that is neither a flow end nor a Python frame. One row per entry. "
        "Ops, annotations and runtime calls form a tree on each thread.",
        _EVENT_ID,
        ("kind", "VARCHAR", f"One of: {', '.join(KINDS)}."),
        _CAT,
        ("ph", "VARCHAR", "Phase as recorded."),
        _NAME,
        _SYMBOL_ID,
        _PID,
        _TID,
        _TS,
        _DUR,
        ("device", "BIGINT", "Device of a device-side or memory event."),
        ("stream", "BIGINT", "Stream of a device-side event."),
        ("correlation", "BIGINT", "Id that a runtime call shares with what it launched."),
        ("external_id", "BIGINT", "The profiler's `External id`."),
        ("parent_id", "BIGINT", "Op, annotation or runtime call around a host or memory event."),
        *_TREE,
        ("frame_id", "BIGINT", "Innermost Python frame around a host or memory event."),
        ("launch_id", "BIGINT", "Runtime call behind a device event or sync record."),
        ("step", "BIGINT", "Step in which a host event started; a device event has its launch's."),
        ("marks_step", "BIGINT", "N, on `ProfilerStep#N` itself, or on JAX's step annotation."),
        ("sequence_number", "BIGINT", "Autograd's `Sequence number`."),
        ("fwd_thread_id", "BIGINT", "Autograd's `Fwd thread id`; 0 on forward ops."),
        ("input_dims", "VARCHAR", "Shapes of an op's inputs, as JSON."),
        ("input_types", "VARCHAR", "Types of an op's inputs, as JSON."),
        ("bytes", "BIGINT", "Bytes copied, set or allocated; negative for a free."),
        ("device_type", "BIGINT", "PyTorch's device type on a memory event: 0 is the host."),
        ("address", "BIGINT", "Address of a memory event's block."),
        ("allocated_bytes", "BIGINT", "The allocator's total in use after a memory event."),
        ("reserved_bytes", "BIGINT", "The allocator's total reserved after a memory event."),
        ("s", "VARCHAR", "Scope of an instant, as recorded."),
        ("id", "VARCHAR", "The entry's own `id`, as recorded."),
        _EXTRA,
        (
            "step_info",
            "VARCHAR",
            "On one event of each step but a `ProfilerStep#N`: its source and extent, as JSON.",
        ),
        ("hlo_category", "VARCHAR", "The kind of an XLA op, where the trace gives it."),
        (
            "op_info",
            "VARCHAR",
            "On a kernel of a graph, and on XLA's work: the op and module behind it, as JSON.",
        ),
        (
            "true_tid",
            "VARCHAR",
            "On a runtime call recorded under another thread id: its ops' tid.",
        ),
        (
            "cut_gpu_ns",
            "BIGINT",
            "On an event that crosses a step's mark: device time launched in the parts of it "
            "that the tree leaves out.",
        ),
        ("collective_op_id", "BIGINT", "On a copy that does a collective's work: that op."),
        ("transfers", "VARCHAR", "On a batch's kernel or a gloo span: its messages, as JSON."),
    ),
    "symbols": _table(
        "The names in `events`. One row per distinct name.",
        _SYMBOL_ID,
        _NAME,
        ("short_name", "VARCHAR", "The name without return type, template and call arguments."),
        ("demangled", "VARCHAR", "The C++ name that a mangled one stands for; else NULL."),
    ),
    "flows": _table(
        "The arrows that a trace viewer draws. One row per flow end.",
        _EVENT_ID,
        ("flow_id", "VARCHAR", "Id that the ends of one flow share, within a category."),
        _CAT,
        _NAME,
        ("ph", "VARCHAR", "`s` starts a flow, `t` continues it and `f` finishes it."),
        ("bp", "VARCHAR", "Binding point as recorded."),
        _PID,
        _TID,
        _TS,
        _ARGS,
        _EXTRA,
    ),
    "ranks": _table(
        "What has been ingested. One row per rank.",
        ("source", "VARCHAR", "Path of the file that was ingested."),
        ("entries", "BIGINT", "Entries read from it."),
        ("start_ns", "BIGINT", "Start of the first host or device event."),
        ("end_ns", "BIGINT", "End of the last host or device event."),
        ("world_size", "BIGINT", "Number of ranks in the job, if the trace says so."),
        ("stated_rank", "INTEGER", "Rank in the trace's header; NULL if it names none."),
        ("warnings", "VARCHAR[]", "What was wrong with the file."),
        ("ingest_id", "VARCHAR", "Name of this rank's data files."),
        ("reader_version", "INTEGER", "Version of the reader; a newer one ingests again."),
        ("content_hash", "VARCHAR", "XXH3-128 of the uncompressed content."),
        ("content_bytes", "BIGINT", "Size of the uncompressed content."),
        ("source_bytes", "BIGINT", "Size of the file."),
        ("source_stamp", "VARCHAR", "Inode and times of the file, to skip it unread next time."),
        ("origin", "VARCHAR", "Folder, lone file or `--run` option that named the run."),
        ("truncated", "BOOLEAN", "Whether the file was cut short."),
        ("repaired", "BIGINT", "Entries and header values that were not valid JSON."),
        ("skip_debug", "BOOLEAN", "Whether Python frames and call stacks were left out."),
        ("first_step", "BIGINT", "Lowest step number."),
        ("last_step", "BIGINT", "Highest step number."),
        ("base_time_ns", "BIGINT", "What was added to the file's times; 0 if it names no base."),
        ("host", "VARCHAR", "Host name, if the trace gives it."),
        ("devices", "VARCHAR", "The header's `deviceProperties`, as JSON."),
        ("header", "VARCHAR", "Everything in the file beside the entries, as JSON."),
        ("step_pattern", "VARCHAR", "The `--steps` that it was ingested with."),
        (
            "counted_starts",
            "BIGINT[]",
            "Where steps have no numbers of their own: when the first of them start.",
        ),
        ("graph_capture", "VARCHAR[]", "Files in which its graphs were captured, given or found."),
        ("capture_stamp", "VARCHAR", "Hash of their stamps, to see that one has changed."),
        (
            "collective_ends",
            "BIGINT[]",
            "When a sample of its collectives end, to tell one replica's ranks from another's.",
        ),
        ("profiler", "VARCHAR", "`nsight` or `rocprof`; NULL for PyTorch, JAX and others."),
        ("part", "INTEGER", "Its place among the ranks of its file, from 0."),
        ("parts", "INTEGER", "Number of ranks in its file."),
        ("device_events", "BIGINT", "Kernels, copies and memsets read."),
        ("files", "VARCHAR", "The size and MD5 of each table's file, as JSON."),
    ),
    "args": _table(
        "The args of `events`, apart so that most queries never read them. "
        "One row per event that has args.",
        _EVENT_ID,
        _ARGS,
    ),
    "frames": _table(
        "Python frames, which form a tree of their own on each thread. One row per frame.",
        _EVENT_ID,
        ("parent_id", "BIGINT", "The calling frame."),
        *_TREE,
        _NAME,
        _PID,
        _TID,
        _TS,
        _DUR,
        _ARGS,
        _EXTRA,
    ),
}

# The tables whose files a row of `ranks` commits.
DATA_TABLES = tuple(name for name in TABLES if name != "ranks")
# The folder of the runs' tags. They belong to no rank, and SQL sees them as the table `_tags`.
TAGS = "tags"
