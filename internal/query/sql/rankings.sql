-- name: stay_in_background
SET LOCAL max_parallel_workers_per_gather = 0; SET LOCAL jit = off

-- name: activity
SELECT hour, sum(hits)::bigint FROM {schema}.activity GROUP BY hour

-- name: hours_since
SELECT hour, kind, item, views, hits FROM {schema}.hourly WHERE hour >= $1

-- name: hours_among
SELECT hour, kind, item, views, hits FROM {schema}.hourly WHERE hour = ANY ($1::timestamptz[])

-- name: totals_reaching
SELECT kind, item, totals.views, hits FROM {schema}.totals
LEFT JOIN unnest($1::text[], $2::bigint[]) AS floors (of_kind, views) ON of_kind COLLATE "C" = kind
WHERE totals.views >= coalesce(floors.views, 1)
