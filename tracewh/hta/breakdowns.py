from tracewh.hta.trace import Trace


class Breakdowns:
    t: Trace
