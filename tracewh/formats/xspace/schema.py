"""The messages of an XSpace, as XLA's profiler writes them.

Text is declared as bytes, so that an invalid name spoils only itself. A line stays bytes until its
turn, which keeps memory to the file's size plus one line.
"""

from tracewh.formats.protobuf import messages

_MESSAGES = messages(
    {
        "XSpace": "1 planes XPlane*, 2 errors bytes*, 3 warnings bytes*, 4 hostnames bytes*",
        "XPlane": """1 id int64, 2 name bytes, 3 lines bytes*, 4 event_metadata EventEntry*,
            5 stat_metadata StatEntry*, 6 stats XStat*""",
        "XLine": """1 id int64, 2 name bytes, 3 timestamp_ns int64, 4 events XEvent*,
            11 display_name bytes""",
        # The same, with its events left for `wire` to decode.
        "Line": """1 id int64, 2 name bytes, 3 timestamp_ns int64, 4 events bytes*,
            11 display_name bytes""",
        "XEvent": """1 metadata_id int64, 2 offset_ps int64, 3 duration_ps int64, 4 stats XStat*,
            5 num_occurrences int64""",
        "XStat": """1 metadata_id int64, 2 double_value double, 3 uint64_value uint64,
            4 int64_value int64, 5 str_value bytes, 6 bytes_value bytes, 7 ref_value uint64""",
        "EventEntry": "1 key int64, 2 value XEventMetadata",
        "XEventMetadata": "2 name bytes, 4 display_name bytes, 5 stats XStat*",
        "StatEntry": "1 key int64, 2 value XStatMetadata",
        "XStatMetadata": "2 name bytes",
    }
)
XSpace, XLine, Line = (_MESSAGES[name] for name in ("XSpace", "XLine", "Line"))
