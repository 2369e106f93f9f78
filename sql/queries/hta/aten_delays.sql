-- `aten_delays` under HTA's names.
SELECT
    op AS aten_op_name, sequence AS kernel_sequence, calls AS occurrence_count,
    round(mean_to_call_ns / 1000, 3) AS avg_aten_op_launch_delay,
    round(mean_to_run_ns / 1000, 3) AS avg_runtime_delay
FROM aten_delays ORDER BY op, sequence
