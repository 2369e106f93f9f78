from tracewh.hta.trace import Trace


class Operators:
    t: Trace
