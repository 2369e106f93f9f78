-- `_checked_collectives`, with each send paired with its receive: the k-th on a route with the k-th.
-- `Comms Id` is no help, as each end counts its own. In between, a batch has a row for each message.
--
-- @scope: run
CREATE OR REPLACE VIEW _paired_transfers AS
WITH clocked AS (
    SELECT *, first_value(if(is_rendezvous, {base: anchor, ns: usual_shift_ns}, {base: rank, ns: 0})) OVER (
        PARTITION BY run, rank ORDER BY if(is_rendezvous, anchor, rank)) AS clock
    FROM _checked_collectives
),
messages AS (
    SELECT
        * EXCLUDE (transfers, usual_shift_ns, clock),
        unnest(coalesce(transfers, [NULL])) AS message,
        unnest(range(coalesce(len(transfers), 1))) AS nth,
        {
            rank: rank, event_id: event_id, ts_ns: ts_ns, end_ns: end_ns, dur_ns: dur_ns, clock: clock,
            messages: len(transfers), is_swap: operation = 'send_recv',
            is_simple: is_blocking AND peers = 1,
            hub: {order_by: -peers, rank: rank, event_id: event_id, ts_ns: ts_ns, step: step}
        } AS own
    FROM (SELECT *, list_unique([coalesce(t.peer, -1) FOR t IN transfers])::BIGINT AS peers FROM clocked)
),
routed AS (
    SELECT
        *,
        message.operation = 'send' AS is_send,
        if(message.peer IS NULL OR message.peer = rank, NULL, hash(
            message.process_group, message.tag, if(is_send, [rank, message.peer], [message.peer, rank])
        )) AS route,
        -- A message may cross a step's edge, so steps count only if the ends recorded different ones.
        if(has_same_steps AND sum(if(is_send, 1, -1)) OVER whole = 0, NULL, sure_step) AS route_step
    FROM messages
    WINDOW whole AS (
        PARTITION BY run, route ORDER BY rank, event_id, nth
        ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE TIES
    )
),
numbered AS (
    SELECT
        *,
        sum(is_send::INTEGER) OVER stretch AS sends,
        if(route IS NOT NULL AND 2 * sends = count(*) OVER stretch,
            hash(route, route_step, row_number() OVER stretch % sends, coalesce(message.bytes, bytes)),
            hash(rank, event_id, nth)) AS pair_key
    FROM routed
    WINDOW stretch AS (
        PARTITION BY run, route, route_step ORDER BY is_send, issued_ns, ts_ns, rank, event_id, nth
        ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE TIES
    )
),
paired AS (
    SELECT
        *,
        own.is_simple AND other.is_simple AND own.messages = other.messages AS is_exclusive,
        -- A send may return before its receive begins. Not so if each needs the other's data, or if
        -- one took far longer than the other, and than its size explains at 50 GB/s.
        is_exclusive AND (own.is_swap OR greatest(dur_ns, other.dur_ns)
            > 2 * greatest(least(dur_ns, other.dur_ns), bytes // 50) + 100_000) AS ends_together
    FROM (
        SELECT *, coalesce(lag(own) OVER pair, lead(own) OVER pair) AS other
        FROM numbered
        WINDOW pair AS (PARTITION BY run, pair_key ORDER BY rank)
    )
),
compared AS (
    SELECT
        *,
        -- The other's clock less this one's. With nothing to go by, clocks serve as recorded only
        -- if they make the two ranks' calls overlap.
        coalesce(
            if(own.clock.base = other.clock.base, other.clock.ns - own.clock.ns, NULL),
            quantile_disc(if(ends_together, other.end_ns - end_ns, NULL), 0.5) OVER neighbours,
            if(avg((other.ts_ns <= end_ns AND ts_ns <= other.end_ns)::INTEGER) OVER neighbours >= 0.75,
                0, NULL)
        ) AS offset_ns,
        first_value(least(own.hub, other.hub)) OVER (
            PARTITION BY run, rank, event_id ORDER BY least(own.hub, other.hub)) AS near_hub
    FROM paired
    WINDOW neighbours AS (
        PARTITION BY run, rank, other.rank ORDER BY event_id, nth
        ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE TIES
    )
),
timed AS (
    SELECT
        *,
        other.ts_ns - offset_ns - ts_ns AS lead_ns,
        coalesce(
            if(is_send, lead_ns > dur_ns, -lead_ns > other.dur_ns)
            AND NOT (ends_together AND (own.is_swap OR is_send = (dur_ns > other.dur_ns))), false
        ) AS is_sent_early,
        CASE
            WHEN other IS NULL OR NOT is_blocking THEN NULL
            WHEN is_sent_early THEN 0
            WHEN is_exclusive THEN greatest(dur_ns - other.dur_ns, 0)
            WHEN lead_ns <= dur_ns THEN greatest(lead_ns, 0)
        END AS message_wait_ns,
        -- Calls take their key from the batch with the most peers within two messages of them.
        first_value(near_hub) OVER (PARTITION BY run, pair_key ORDER BY near_hub) AS far_hub
    FROM compared
),
calls AS (
    SELECT
        run, rank, event_id, name, step, ts_ns, dur_ns, operation, bytes, bus_bytes, group_size,
        process_group, purpose, group_key, is_rendezvous,
        match_key, method, anchor, anchor_ts_ns, anchor_step, shift_ns,
        count(DISTINCT other.rank) AS paired_ranks,
        max(message_wait_ns) AS peer_wait_ns,
        arg_max(other.rank, message_wait_ns) AS awaited_rank,
        max(end_ns - other.end_ns) FILTER (ends_together) AS end_gap_ns,
        list({
            rank: other.rank, event_id: other.event_id, is_send: is_send, is_sent_early: is_sent_early,
            route: hash(route, message.bytes)
        }) FILTER (message_wait_ns IS NOT NULL) AS partners,
        min(far_hub) AS hub
    FROM timed
    GROUP BY ALL
)
SELECT * EXCLUDE (hub, end_gap_ns) REPLACE (
    if(paired_ranks > 0, hash(hub.rank, hub.event_id, 'hub'), match_key) AS match_key,
    if(paired_ranks > 0, 'position', method) AS method,
    if(paired_ranks > 0, hub.rank, anchor) AS anchor,
    if(paired_ranks > 0, hub.ts_ns, anchor_ts_ns) AS anchor_ts_ns,
    if(paired_ranks > 0, hub.step, anchor_step) AS anchor_step,
    CASE WHEN is_rendezvous THEN shift_ns WHEN hub.rank = awaited_rank THEN end_gap_ns END AS shift_ns
)
FROM calls;
