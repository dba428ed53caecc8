-- name: partitions
SELECT partition, coalesce(owner, ''), next_offset, greatest(end_offset, next_offset), front, flushed_at, caught_up_at,
    records, views, repeats, bots, passed, rejects, no_viewer
FROM {schema}.checkpoints
ORDER BY partition

-- name: reasons
SELECT reason, sum(records)::bigint, max(noted_at)
FROM {schema}.rejects
GROUP BY reason
ORDER BY 2 DESC, reason

-- name: recent_rejects
SELECT partition, first_offset, last_offset, records, reason, noted_at
FROM {schema}.unsettled
WHERE cause IN ('rejected', 'lost')
ORDER BY id DESC
LIMIT 10

-- name: unsettled
SELECT coalesce(sum(last_offset - first_offset + 1) FILTER (WHERE pending), 0)::bigint,
    coalesce(sum(last_offset - first_offset + 1) FILTER (WHERE cause = 'skipped'), 0)::bigint
FROM {schema}.unsettled

-- name: actions
SELECT action, arguments, started_at, updated_at, finished_at, done, total, outcome
FROM {schema}.actions
ORDER BY id DESC
LIMIT 5
