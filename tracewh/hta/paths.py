from tracewh.hta.trace import Trace


class Paths:
    t: Trace
