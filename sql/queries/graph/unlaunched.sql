-- The ranks of whose device events none has its launch, as when only kernels were traced.
SELECT rank FROM events WHERE _is_device_work(kind) GROUP BY rank HAVING count(launch_id) = 0
