-- The device was still at work that the trace lacks when recording began.
CREATE OR REPLACE VIEW _unrecorded_work AS
SELECT
    run, rank, 'earlier_work' AS problem, 'warning' AS severity, format(
        'The job first waited {} for earlier device work that the trace lacks. Step times leave '
        || 'that out, but figures for the whole trace do not. Wait for the device before recording '
        || 'starts, as with torch.cuda.synchronize(), or record more steps.',
        _duration(unrecorded_ns)) AS message,
    unrecorded_ns AS dur_ns
FROM _earlier_work JOIN ranks USING (run, rank)
WHERE unrecorded_ns > (end_ns - start_ns) / 20;
