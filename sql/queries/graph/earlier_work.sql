-- The earlier work that a rank's trace lacks, as a row of `device_events`, if it lies in a stretch.
SELECT
    -1::BIGINT AS event_id, device, stream, start_ns AS ts_ns, first_ns - start_ns AS dur_ns,
    0::TINYINT AS communicates, 0::TINYINT AS is_copy
FROM _earlier_work JOIN ranks USING (run, rank)
WHERE launched_ns <= $to_ns AND first_ns >= $from_ns
