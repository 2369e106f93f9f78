-- The stretches in which a $cause holds up the host.
SELECT rank, from_ns, to_ns FROM _stall_spans WHERE cause = $cause
