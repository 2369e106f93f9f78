-- `op_context` for the host events in the table `asked`. `links` names `backward_links`: as an
-- argument, it is not looked up until the macro is called.
CREATE OR REPLACE MACRO _contexts(asked, links) AS TABLE
WITH forward_ops AS (
    -- Under its root's id. An op in no Python frame has no module or line to pass on.
    SELECT op.* REPLACE (link.root_id AS event_id)
    FROM query_table(links) AS link
    JOIN (FROM events WHERE frame_id IS NOT NULL) AS op
        ON op.run = link.run AND op.rank = link.rank AND op.event_id = link.forward_id
),
origins AS (
    SELECT run, rank, event_id AS root_id, module, source_line FROM _op_places('forward_ops')
)
SELECT
    own.run, own.rank, event_id, kind, name, phase,
    if(phase = 'backward', origins.module, own.module) AS module,
    if(phase = 'backward', coalesce(origins.source_line, own.source_line), own.source_line)
        AS source_line,
    annotation, own.root_id, step, self_ns
FROM _op_places(asked) AS own
LEFT JOIN origins
    ON origins.run = own.run AND origins.rank = own.rank AND origins.root_id = own.root_id;
