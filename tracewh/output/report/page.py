"""Put the figures, the style, the scripts and plotly into one file."""

import base64
import gzip
import html
import json
import math
from collections.abc import Sequence
from decimal import Decimal
from importlib.resources import files
from pathlib import Path
from typing import Any

from tracewh.output.report.section import Section

MAX_TEXT_BYTES = 600
_HERE = Path(__file__).parent
# The browser itself then refuses any request.
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
)


def page(name: str, facts: Sequence[tuple[str, str]], sections: Sequence[Section]) -> bytes:
    content = {"run": name, "facts": facts, "sections": [each.content() for each in sections]}
    # Packed, the figures are a fifth of the size, and no name can end the element around them.
    packed = gzip.compress(json.dumps(_plain(content), separators=(",", ":")).encode(), 6, mtime=0)
    plotly = files("plotly") / "package_data" / "plotly.min.js"
    scripts = [plotly, *(_HERE / f"{each}.js" for each in ("text", "charts", "report"))]
    parts = [
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<title>{html.escape(name)} · tracewh</title><link rel="icon" href="data:,">',
        f"<style>{(_HERE / 'report.css').read_text('utf-8')}</style></head>",
        "<body><nav></nav><main><noscript>This report needs JavaScript.</noscript></main>",
        f'<script id="figures" type="text/plain">{base64.b64encode(packed).decode()}</script>',
        *(f"<script>{script.read_text('utf-8')}</script>" for script in scripts),
        "</body></html>\n",
    ]
    return "\n".join(parts).encode(errors="replace")


def _plain(value: Any) -> Any:
    """Cut long names, and replace the numbers that JSON lacks."""
    if isinstance(value, int):
        return value
    if isinstance(value, str):
        encoded = value.encode(errors="replace")
        is_long = len(encoded) > MAX_TEXT_BYTES
        return encoded[:MAX_TEXT_BYTES].decode(errors="ignore") + "…" if is_long else value
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, dict):
        whole = ("sql", "advice")
        return {key: each if key in whole else _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value
