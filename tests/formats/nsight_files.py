"""Write small synthetic exports to Nsight Systems' schema. Times are in nanoseconds."""

import sqlite3
import struct
from collections import defaultdict
from contextlib import closing

EPOCH_NS = 1_750_000_000 * 10**9
CUPTI = "CUPTI_ACTIVITY_KIND_"
NONE = 2**32 - 1
_WORK = "start end deviceId contextId streamId correlationId globalPid"
COLUMNS = {
    "StringIds": "id value",
    "TARGET_INFO_SESSION_START_TIME": "utcEpochNs utcTime localTime",
    "TARGET_INFO_SYSTEM_ENV": "globalVid devStateName name nameEnum value",
    "TARGET_INFO_GPU": "vmId id name totalMemory smCount computeMajor computeMinor",
    "TARGET_INFO_CUDA_DEVICE": "gpuId cudaId pid",
    "META_DATA_CAPTURE": "name value",
    "META_DATA_EXPORT": "name value",
    "MPI_RANKS": "globalTid rank",
    "ThreadNames": "nameId priority globalTid",
    "DIAGNOSTIC_EVENT": "timestamp timestampType source severity text globalPid",
    "PROFILER_OVERHEAD": "start end globalTid nameId overheadType",
    "OSRT_API": "start end eventClass globalTid nameId",
    "NVTX_EVENTS": "start end eventType text globalTid endGlobalTid textId domainId binaryData",
    "NVTX_PAYLOAD_SCHEMA_ENTRIES": "domainId schemaId idx type name offset",
    f"{CUPTI}RUNTIME": "start end eventClass globalTid correlationId nameId returnValue",
    f"{CUPTI}KERNEL": f"{_WORK} demangledName shortName registersPerThread gridX gridY gridZ "
    "blockX blockY blockZ staticSharedMemory dynamicSharedMemory graphNodeId",
    f"{CUPTI}MEMCPY": f"{_WORK} bytes copyKind srcKind dstKind",
    f"{CUPTI}MEMSET": f"{_WORK} value bytes memKind",
    f"{CUPTI}GRAPH_TRACE": f"{_WORK} graphId graphExecId",
    f"{CUPTI}SYNCHRONIZATION": f"{_WORK} syncType eventId eventSyncId",
    f"{CUPTI}CUDA_EVENT": "deviceId contextId streamId correlationId globalPid eventId eventSyncId",
}
_SIZED, _INIT = 16777220, 16777218


class Export:
    def __init__(self):
        self.tables = defaultdict(list)
        self._ids = {}
        self.add("TARGET_INFO_SESSION_START_TIME", utcEpochNs=EPOCH_NS)
        self.add("TARGET_INFO_SYSTEM_ENV", name="Hostname", value="node")

    def add(self, table, **row):
        self.tables[table].append(row)

    def string(self, text):
        if text not in self._ids:
            self._ids[text] = len(self._ids) + 1
            self.add("StringIds", id=self._ids[text], value=text)
        return self._ids[text]

    def gpu(self, number=0, name="NVIDIA A100-SXM4-80GB"):
        facts = {"totalMemory": 85 * 10**9, "smCount": 108, "computeMajor": 8, "computeMinor": 0}
        self.add("TARGET_INFO_GPU", id=number, name=name, **facts)

    def process(self, pid=100, device=0):
        return Process(self, pid, device)

    def write(self, path, without=()):
        """`without` names columns to leave out, as other versions do."""
        path.parent.mkdir(parents=True, exist_ok=True)
        self.string("")
        with closing(sqlite3.connect(path)) as database, database:
            for table, rows in self.tables.items():
                columns = [name for name in COLUMNS[table].split() if name not in without]
                database.execute(f"CREATE TABLE {table} ({', '.join(f'[{c}]' for c in columns)})")
                insert = f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})"
                database.executemany(insert, ([row.get(c) for c in columns] for row in rows))
        return path


class Process:
    def __init__(self, export, pid, device):
        self.export, self.pid, self.device = export, pid, device
        self.global_pid = 1 << 48 | pid << 24

    def on_host(self, table, start, end, tid=None, **row):
        self.export.add(
            table, start=start, end=end, globalTid=self.global_pid | (tid or self.pid), **row
        )

    def on_device(self, table, start, end, correlation, stream=7, **row):
        place = {"deviceId": self.device, "contextId": 1, "streamId": stream}
        ids = {"correlationId": correlation, "globalPid": self.global_pid}
        self.export.add(CUPTI + table, **{"start": start, "end": end} | place | ids | row)

    def call(self, start, end, correlation, name="cudaLaunchKernel_v7000", **more):
        ids = {"correlationId": correlation, "nameId": self.export.string(name)}
        self.on_host(f"{CUPTI}RUNTIME", start, end, eventClass=0, **ids, **more)

    def kernel(self, name, start, end, correlation, **more):
        shape = dict.fromkeys(("gridY", "gridZ", "blockY", "blockZ"), 1)
        shape |= {"gridX": 216, "blockX": 128, "demangledName": self.export.string(name)}
        self.on_device("KERNEL", start, end, correlation, **shape | more)

    def launch(self, name, start, correlation, dur=50, **more):
        self.call(start, start + 10, correlation)
        self.kernel(name, start + 20, start + 20 + dur, correlation, **more)

    def range(self, text, start, end, eventType=59, domainId=0, **more):
        self.on_host(
            "NVTX_EVENTS", start, end, text=text, eventType=eventType, domainId=domainId, **more
        )

    def sync(self, name, start, end, correlation, stream=NONE, event=NONE, **more):
        """As in real files, the record's type and device say nothing."""
        self.call(start, end, correlation, name)
        more = {"eventId": event, "syncType": 0, "deviceId": 0} | more
        self.on_device("SYNCHRONIZATION", start + 1, end - 1, correlation, stream, **more)

    def record(self, start, correlation, stream, event, **more):
        self.call(start, start + 5, correlation, "cudaEventRecord_v3020")
        self.on_device("CUDA_EVENT", None, None, correlation, stream, eventId=event, **more)

    def nccl(self, name, start, end, group=None, size=None, ranks=None):
        payload = None
        if group is not None:
            schema, value = (_INIT, ranks) if ranks else (_SIZED, size)
            payload = struct.pack("<6Q", 1, schema, 16, 0, group, value)
            field = (5, "No. of ranks") if ranks else (22, "Message size [bytes]")
            for (type_, label), offset in (((18, "NCCL communicator ID"), None), (field, 8)):
                entry = {"schemaId": schema, "type": type_, "name": label, "offset": offset}
                self.export.add("NVTX_PAYLOAD_SCHEMA_ENTRIES", domainId=1, **entry)
        text = self.export.string(name)
        self.range(None, start, end, domainId=1, textId=text, binaryData=payload)
