-- A convolution's library wants another layout than its tensors have, and converts them in and out.
--
-- @needs: device
CREATE OR REPLACE VIEW _layout_conversion AS
WITH totals AS (
    SELECT
        run, rank, count(*) AS calls, sum(dur_ns) / count(DISTINCT device) AS taken_ns,
        _commonest(regexp_extract(label, '[^:]*$')) AS kernel,
        list({event_id: event_id, factor: 0.0}) AS work,
        string_agg(DISTINCT regexp_escape(regexp_extract(label, '[^:]*$')), '|') AS pattern
    FROM _focus_work
    WHERE category = 'layout' AND (regexp_matches(label, '(?i)nc?d?hwc?.*nc?d?hwc?') OR contains(op, 'conv'))
    GROUP BY run, rank
)
SELECT
    run, rank, 'layout_conversion' AS finding, taken_ns AS cost_ns,
    format('{} around convolutions, such as {}, take {}.',
        _counted(calls, 'change of layout', 'changes of layout'), kernel, _duration(taken_ns)) AS evidence,
    if(framework = 'torch',
        'Convert the model and its input with .to(memory_format=torch.channels_last).',
        'Keep the images and filters with their channels last (NHWC).') AS advice,
    'the conversions are gone' AS what_if, work, pattern, 0.0 AS factor, 'category_breakdown' AS shown_by
FROM totals
JOIN _job_traits USING (run, rank);
