-- Whether an event or frame is a run of Python's collector: as the profiler marks one, or by hand.
CREATE OR REPLACE MACRO _is_collection(name) AS name IN ('Python GC', '<built-in function collect>', 'gc.collect');
