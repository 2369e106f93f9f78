-- Large messages take over twice as long as they should, even at their best. Where all ranks are
-- known to share a host, the measure is half of what the devices' own links give; elsewhere it is what
-- 100 Gb/s Ethernet does. A group is also slow if others like it are much faster.
--
-- @scope: run
-- @needs: device, collectives
CREATE OR REPLACE VIEW _slow_network AS
WITH hosts AS (
    SELECT run, count(DISTINCT host) = 1 AND count(host) = max(world_size) AS is_one_host FROM ranks
    GROUP BY run
),
large AS (
    SELECT
        run, rank, event_id, matched.step, ts_ns, operation, bytes, transfer_ns, members, group_size, process_group,
        _in_focus(focus, matched.step, ts_ns) AS is_in_focus, bus_bytes / transfer_ns AS gb_per_s,
        if(is_one_host, _link_gb_per_s(device, group_size), NULL) AS link_gb_per_s, peer_gb_per_s,
        coalesce(bus_bytes / peer_gb_per_s, 50_000 + bus_bytes / greatest(link_gb_per_s / 2, 10)) AS usual_ns,
        max(gb_per_s) OVER alike AS best_gb_per_s, min(gb_per_s) OVER alike AS worst_gb_per_s,
        max(bytes) OVER alike AS most_bytes
    FROM _matched_collectives AS matched
    JOIN _focus AS focus USING (run, rank)
    JOIN hosts USING (run)
    LEFT JOIN _device_names USING (run, rank)
    LEFT JOIN slow_links USING (run, rank, process_group, operation, bytes)
    WHERE bytes >= 4e6 AND bus_bytes > 0 AND transfer_ns > 0 AND NOT name ^@ 'gloo:' AND (is_rendezvous OR has_wait)
    WINDOW alike AS (PARTITION BY run, rank, group_key, operation)
    QUALIFY is_in_focus AND transfer_ns > usual_ns
        AND (peer_gb_per_s IS NOT NULL OR min(transfer_ns / usual_ns) OVER alike > 2)
),
totals AS (
    SELECT
        run, rank, sum(transfer_ns - usual_ns) AS cost_ns, first(large ORDER BY transfer_ns - usual_ns DESC, ts_ns) AS worst,
        list({event_id: event_id, factor: usual_ns / transfer_ns}) AS work
    FROM large
    GROUP BY run, rank
)
SELECT
    run, rank, 'slow_network' AS finding, cost_ns,
    format('{} of up to {} runs at {} GB/s{}, where {}.{}',
        worst.operation, _size(worst.most_bytes),
        if(worst.best_gb_per_s > 1.2 * worst.worst_gb_per_s,
            _three_digits(worst.worst_gb_per_s) || ' to ' || _three_digits(worst.best_gb_per_s), _three_digits(worst.gb_per_s)),
        if(worst.peer_gb_per_s IS NULL, '', coalesce(' in group ' || _clip(worst.process_group), '')),
        CASE
            WHEN worst.peer_gb_per_s IS NOT NULL THEN 'like groups reach ' || _three_digits(worst.peer_gb_per_s)
            WHEN worst.link_gb_per_s IS NOT NULL THEN 'the devices'' own links give ' || _three_digits(worst.link_gb_per_s)
            ELSE 'even 100 Gb/s Ethernet gives 10'
        END,
        if(worst.members < worst.group_size, ' Or it waits for a rank with no trace.', '')) AS evidence,
    if(worst.peer_gb_per_s IS NULL,
        'Check with NCCL_DEBUG=INFO that it uses the GPU links or RDMA, and not sockets or host memory.',
        'Check the links and network cards of that group''s hosts, or place its ranks as the others are.') AS advice,
    CASE
        WHEN worst.peer_gb_per_s IS NOT NULL THEN 'its transfers match the other groups'''
        ELSE format('large messages reach {:.0f} GB/s', greatest(worst.link_gb_per_s / 2, 10)::DOUBLE)
    END AS what_if,
    work, if(worst.peer_gb_per_s IS NULL, 'collective_summary', 'slow_links') AS shown_by,
    ['exposed_communication'] AS explains
FROM totals;
