-- The names that could choose a window, the likeliest first.
SELECT kind, regexp_replace(name, '#[0-9]+$', '') AS label, count(*) AS calls
FROM events
WHERE tree_index IS NOT NULL AND (kind = 'annotation' OR depth = 0) AND name IS NOT NULL
GROUP BY kind, label
ORDER BY count(marks_step) DESC, kind = 'annotation' DESC, sum(dur_ns) DESC
