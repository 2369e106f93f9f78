-- The transfers of some $ranks in a $step, with their waits taken out. With NULL, the whole trace counts.
SELECT rank, event_id, transfer_ns FROM _matched_collectives
WHERE has_wait AND list_contains($ranks, rank) AND ($step IS NULL OR step = $step)
