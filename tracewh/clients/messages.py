"""The messages of the profiler's gRPC services, as far as a client needs them.

The XSpace in a reply stays bytes, since it only goes to a file. A server's text is bytes too, so
that invalid UTF-8 cannot spoil a reply.
"""

from tracewh.formats.protobuf import messages

MESSAGES = messages(
    {
        "ProfileRequest": """1 duration_ms uint64, 2 max_events uint64, 3 tools string*,
            4 opts ProfileOptions, 5 repository_root string, 6 session_id string,
            7 host_name string, 9 emit_xspace bool""",
        "ProfileOptions": """1 include_dataset_ops bool, 2 host_tracer_level uint32,
            3 device_tracer_level uint32, 4 python_tracer_level uint32, 5 version uint32,
            7 enable_hlo_proto bool, 8 start_timestamp_ns uint64, 9 duration_ms uint64""",
        "ProfileResponse": "6 tool_data ToolData*, 7 empty_trace bool, 8 xspace bytes",
        "ToolData": "1 name bytes, 2 data bytes",
        "TerminateRequest": "1 session_id string",
        "TerminateResponse": "",
        "MonitorRequest": "1 duration_ms uint64, 2 monitoring_level int32, 3 timestamp bool",
        "MonitorResponse": "1 data bytes",
        "NewSessionRequest": """1 request ProfileRequest, 2 repository_root string,
            3 hosts string*, 4 session_id string""",
        "NewSessionResponse": "1 error_message bytes, 2 empty_trace bool",
    }
)
