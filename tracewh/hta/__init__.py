"""Holistic Trace Analysis's interface, over tracewh's views: replace `hta.` by `tracewh.hta.`."""

from importlib.util import find_spec

if find_spec("pandas") is None:
    raise ImportError('tracewh.hta needs pandas. Install tracewh\'s extra: pip install ".[hta]"')

from tracewh.hta.trace_analysis import TraceAnalysis

__all__ = ["TraceAnalysis"]
