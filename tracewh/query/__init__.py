"""The library of views, the sessions that run them, and a run to ask questions of."""
