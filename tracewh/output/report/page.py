"""Put the figures, the style, the scripts and plotly into one file."""

import base64
import html
import json
import math
from collections.abc import Sequence
from decimal import Decimal
from importlib.resources import files
from pathlib import Path
from typing import Any

from isal import igzip

from tracewh.output.report.section import Section

MAX_TEXT_BYTES = 600
_WEB = Path(__file__).parent / "web"
# The browser itself then refuses any request.
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; "
    "img-src data: blob:"
)
# These are bounded already, or must stay whole.
_AS_GIVEN = ("sql", "advice", "command", "spans")


def page(name: str, facts: Sequence[tuple[str, str]], sections: Sequence[Section]) -> bytes:
    content = {"run": name, "facts": facts, "sections": [each.content() for each in sections]}
    figures = json.dumps(_plain(content), separators=(",", ":")).encode()
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_bytes()
    # An import map lets the modules import each other with no server and no bundler.
    modules = {
        f"report/{path.relative_to(_WEB).as_posix()}": "data:text/javascript;charset=utf-8;base64,"
        + base64.b64encode(path.read_bytes()).decode()
        for path in sorted(_WEB.rglob("*.js"))
    }
    parts = [
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<title>{html.escape(name)} · tracewh</title><link rel="icon" href="data:,">',
        f"<style>{(_WEB / 'report.css').read_text('utf-8')}</style></head>",
        "<body><nav></nav><main><noscript>This report needs JavaScript.</noscript></main>",
        _packed("figures", figures),
        _packed("plotly", plotly),
        f'<script type="importmap">{json.dumps({"imports": modules})}</script>',
        '<script type="module">import "report/main.js";</script>',
        "</body></html>\n",
    ]
    return "\n".join(parts).encode(errors="replace")


def _packed(key: str, data: bytes) -> str:
    """Packed, text is a fraction of its size, and no name can end the element around it."""
    packed = base64.b64encode(igzip.compress(data, 3, mtime=0)).decode()
    return f'<script id="{key}" type="text/plain">{packed}</script>'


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
        return {key: each if key in _AS_GIVEN else _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value
