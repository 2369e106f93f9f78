"""Trace files to Arrow batches of one schema. `registry` lists the formats."""

# Raise this when a change gives more or better rows: older ingests are then done again.
READER_VERSION = 2

# What every format's entries are sorted into.
KINDS = (
    *("op", "annotation", "runtime"),
    *("kernel", "memcpy", "memset", "sync", "gpu_annotation"),
    *("memory", "counter", "instant", "metadata", "end", "other"),
)
