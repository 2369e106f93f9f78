"""The kinds of event that every format sorts its entries into."""

KINDS = (
    "op",
    "annotation",
    "runtime",
    "kernel",
    "memcpy",
    "memset",
    "sync",
    "gpu_annotation",
    "memory",
    "counter",
    "instant",
    "metadata",
    "end",
    "other",
)
