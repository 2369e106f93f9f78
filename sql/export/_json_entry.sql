-- One entry of a Chrome trace, without the keys whose value is NULL. The reader keeps an entry
-- that is not an object under the key `entry` of `extra`.
CREATE OR REPLACE MACRO _json_entry(ph, cat, name, pid, tid, ts_ns, dur_ns, id, s, bp, args, extra)
AS CASE
    WHEN extra ^@ '{"entry":' AND NOT extra ^@ '{"entry":{' AND len(json_keys(extra)) = 1
        AND coalesce(ph, cat, name, pid, tid, id, s, args) IS NULL
    THEN extra[10:-2]
    ELSE concat('{', concat_ws(',',
        '"ph":' || to_json(ph)::VARCHAR,
        '"cat":' || to_json(cat)::VARCHAR,
        '"name":' || to_json(name)::VARCHAR,
        '"pid":' || _json_id(pid),
        '"tid":' || _json_id(tid),
        '"ts":' || _json_micros(ts_ns),
        '"dur":' || _json_micros(dur_ns),
        '"id":' || _json_id(id),
        '"s":' || to_json(s)::VARCHAR,
        '"bp":' || to_json(bp)::VARCHAR,
        '"args":' || args,
        extra[2:-2]
    ), '}')
END;
