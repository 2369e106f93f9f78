from tracewh.hta.trace import Trace


class TimeSeries:
    t: Trace


class TimeSeriesTypes:
    pass
