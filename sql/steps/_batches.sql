-- What a server worked on in each step, read from its engine's marks.
CREATE OR REPLACE VIEW _batches AS
WITH marks AS (
    SELECT
        run, rank, step, name,
        -- vLLM's, and TensorRT-LLM's.
        _number_in(name, '(?:context_|: )([0-9]{1,9})(?:\(| ctx reqs)') AS prefills,
        _number_in(name, '(?:context_[0-9]+\((?:sq)?|reqs, )([0-9]{1,9})(?:[s_)]| ctx tokens)') AS prefill_tokens,
        _number_in(name, '(?:generation_|, )([0-9]{1,9})(?:\(| gen reqs)') AS decodes,
        _number_in(name, 'generation_[0-9]+\((?:sq)?([0-9]{1,9})') AS decode_tokens,
        -- Older vLLM's. A cached request may decode, or go on with its prefill.
        _number_in(name, '^execute_new_([0-9]{1,9})_') AS new,
        _number_in(name, '^execute_new_[0-9]+_cached_([0-9]{1,9})$') AS cached,
        -- SGLang's.
        regexp_extract(name, '^step\[([A-Z_]+) bs=', 1) AS mode,
        _number_in(name, '^step\[[A-Z_]+ bs=([0-9]{1,9})') AS batch_size,
        _number_in(name, ' toks=([0-9]{1,9})') AS mode_tokens
    FROM events
    WHERE kind IN ('annotation', 'op') AND step IS NOT NULL AND _is_engine_mark(name)
        -- A draft's tokens are counted when they are verified.
        AND NOT starts_with(name, 'step[DRAFT')
),
passes AS (
    SELECT
        run, rank, step, mode = '' AS counts_phases,
        CASE
            WHEN prefills > 0 AND decodes > 0 OR mode = 'MIXED' THEN 'mixed'
            WHEN prefills > 0 OR new > 0 AND cached = 0 OR mode IN ('EXTEND', 'SPLIT_PREFILL') THEN 'prefill'
            WHEN decodes > 0 OR mode IN ('DECODE', 'VERIFY', 'TARGET_VERIFY') THEN 'decode'
        END AS batch_type,
        coalesce(prefills + decodes, new + cached, batch_size) AS requests,
        coalesce(
            if(prefills = 0, 0, prefill_tokens) + coalesce(decode_tokens, decodes),
            mode_tokens, if(mode = 'DECODE', batch_size, NULL)
        ) AS tokens
    FROM marks
)
SELECT
    run, rank, step, if(min(batch_type) <> max(batch_type), 'mixed', min(batch_type)) AS batch_type,
    max(requests) AS requests, if(count(tokens) = count(*), sum(tokens), NULL)::BIGINT AS tokens
FROM passes
WHERE requests IS NOT NULL
GROUP BY run, rank, step, counts_phases
-- One pass can be marked in two spellings.
QUALIFY row_number() OVER (PARTITION BY run, rank, step ORDER BY counts_phases DESC) = 1;
