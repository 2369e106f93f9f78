"""Read a report's figures as they are packed."""

import base64
import gzip
import json
import re


def figures(file):
    packed = re.search(r'<script id="figures"[^>]*>([^<]*)', file.read_text("utf-8"))[1]
    content = json.loads(gzip.decompress(base64.b64decode(packed)))
    return {section["key"]: section for section in content["sections"]}


def block(section, kind):
    return next(each for each in section["blocks"] if each["block"] == kind)


def spans_of(scene):
    """Return a row per block of a timeline, with its lane, and texts in place of their numbers."""
    texts = (
        "name",
        "class",
        "op",
        "input_dims",
        "module",
        "source_line",
        "launch",
        "edge",
        "after",
    )
    columns = scene["spans"]
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return [
        row
        | scene["lanes"][row["lane"]]
        | {key: scene["texts"][row[key]] for key in texts if row[key] is not None}
        for row in rows
    ]
