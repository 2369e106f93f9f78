"""Write small synthetic recordings as rocprofv3 does. Times are in nanoseconds since BOOT_NS."""

import csv
import json

BOOT_NS = 342_000 * 10**9
_KINDS = [
    {"kind": "NONE", "operations": []},
    {"kind": "KERNEL_DISPATCH", "operations": ["NONE", "ENQUEUE", "COMPLETE"]},
    {"kind": "MEMORY_COPY", "operations": []},
    {"kind": "HIP_RUNTIME_API_EXT", "operations": []},
    {"kind": "MARKER_CORE_RANGE_API", "operations": ["roctxMarkA", "roctxThreadRangeA"]},
]
# Two CPUs come first among the agents.
_AGENTS = [
    {"node": n, "type": "GPU" if n > 1 else "CPU", "name": "AMD Instinct MI300X" if n > 1 else "x"}
    for n in range(6)
]


class Recording:
    def __init__(self, pid=4242, device=0):
        self.pid, self.agent = pid, device + 2
        self.kernels, self.copies, self.calls, self.markers = [], [], [], []

    def _record(self, name, start, end, correlation, tid=None, **more):
        times = {"start": BOOT_NS + start, "end": BOOT_NS + end}
        return {"name": name, "id": correlation, "tid": tid or self.pid} | times | more

    def kernel(self, *record, stream=1):
        self.kernels.append(self._record(*record, stream=stream))

    def copy(self, direction, *record, size=4096):
        ends = [self.agent if end == "DEVICE" else 0 for end in direction.split("_TO_")]
        self.copies.append(self._record(f"MEMORY_COPY_{direction}", *record, ends=ends, size=size))

    def call(self, *record, **more):
        self.calls.append(self._record(*record, **more))

    def marker(self, *record, **more):
        self.markers.append(self._record(*record, **more))

    def as_csv(self, folder, prefix=None):
        folder.mkdir(parents=True, exist_ok=True)

        def timed(row):
            times = {"Start_Timestamp": row["start"], "End_Timestamp": row["end"]}
            return {"Correlation_Id": row["id"]} | times

        def on_host(domain, rows):
            return [
                {"Domain": domain, "Function": row["name"], "Process_Id": self.pid}
                | {"Thread_Id": row["tid"], **timed(row)}
                for row in rows
            ]

        shape = {f"{what}_Size_{axis}": 1 for what in ("Workgroup", "Grid") for axis in "XYZ"}
        shape |= {"Workgroup_Size_X": 256, "Grid_Size_X": 608 * 256}
        tables = {
            "kernel_trace": [
                {"Kind": "KERNEL_DISPATCH", "Agent_Id": f"Agent {self.agent}", "Queue_Id": 9}
                | {"Stream_Id": row["stream"], "Thread_Id": row["tid"], "Kernel_Name": row["name"]}
                | timed(row)
                | shape
                for row in self.kernels
            ],
            "memory_copy_trace": [
                {"Kind": "MEMORY_COPY", "Direction": row["name"], "Stream_Id": 1}
                | {"Source_Agent_Id": f"Agent {row['ends'][0]}"}
                | {"Destination_Agent_Id": f"Agent {row['ends'][1]}", **timed(row)}
                for row in self.copies
            ],
            "hip_api_trace": on_host("HIP_RUNTIME_API_EXT", self.calls),
            "marker_api_trace": on_host("MARKER_CORE_RANGE_API", self.markers),
            "agent_info": [
                {"Node_Id": a["node"], "Logical_Node_Id": a["node"], "Agent_Type": a["type"]}
                | {"Cu_Count": 304, "Product_Name": a["name"]}
                for a in _AGENTS
            ],
        }
        for ending, rows in tables.items():
            if rows:
                with (folder / f"{prefix or self.pid}_{ending}.csv").open("w", newline="") as file:
                    quoting = {"quoting": csv.QUOTE_NONNUMERIC, "lineterminator": "\n"}
                    writer = csv.DictWriter(file, list(rows[0]), **quoting)
                    writer.writeheader()
                    writer.writerows(rows)
        return folder

    def as_json(self, folder, prefix=None, **style):
        kinds = json.loads(json.dumps(_KINDS))
        symbols = list(dict.fromkeys(["", *(row["name"] for row in self.kernels)]))

        def record(row, kind, operation=None):
            names = kinds[kind]["operations"]
            if operation is None:
                names += [row["name"]] * (row["name"] not in names)
                operation = names.index(row["name"])
            times = {"start_timestamp": row["start"], "end_timestamp": row["end"]}
            ids = {"thread_id": row["tid"], "correlation_id": {"internal": row["id"]}}
            return {"kind": kind, "operation": operation} | ids | times

        def agent(node):
            return {"handle": 37000 + node}

        def dispatch(row):
            info = {"agent_id": agent(self.agent), "queue_id": {"handle": 9}}
            info |= {"workgroup_size": {"x": 256, "y": 1, "z": 1}}
            info |= {"grid_size": {"x": 608 * 256, "y": 1, "z": 1}}
            info["kernel_id"] = symbols.index(row["name"])
            return {"dispatch_info": info, "stream_id": {"handle": row["stream"]}}

        records = {
            "kernel_dispatch": [record(row, 1, 2) | dispatch(row) for row in self.kernels],
            "hip_api": [record(row, 3) | {"args": [{"value": ']}"\\'}]} for row in self.calls],
            "marker_api": [record(r, 4, int(r["start"] < r["end"])) for r in self.markers],
            "memory_copy": [
                record(row, 2)
                | {"src_agent_id": agent(row["ends"][0]), "dst_agent_id": agent(row["ends"][1])}
                | {"stream_id": {"handle": 1}, "bytes": row["size"]}
                for row in self.copies
            ],
        }
        labels = [{"key": row["id"], "value": row["name"]} for row in self.markers]
        process = {
            "metadata": {
                "node": {"hostname": "node"},
                "pid": self.pid,
                "command": ["--key=SECRET"],
            },
            "agents": [
                {"id": agent(a["node"]), "type": 1 + (a["type"] == "GPU"), "cu_count": 304}
                | {"logical_node_id": a["node"], "product_name": a["name"]}
                for a in _AGENTS
            ],
            "strings": {"buffer_records": kinds, "marker_api": labels},
            "kernel_symbols": [
                {"kernel_id": n, "formatted_kernel_name": name} for n, name in enumerate(symbols)
            ],
            "buffer_records": records,
        }
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{prefix or self.pid}_results.json"
        path.write_text(json.dumps({"rocprofiler-sdk-tool": [process]}, **style))
        return path
