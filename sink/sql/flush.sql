-- name: advance_checkpoints
WITH held AS MATERIALIZED (
    SELECT partition FROM own.checkpoints WHERE partition = ANY ($2::int[]) AND version = $1 ORDER BY partition FOR UPDATE
)
UPDATE own.checkpoints AS c SET
    version = c.version + 1, next_offset = p.next, leader_epoch = p.epoch, end_offset = greatest(p.log_end, p.next),
    front = to_timestamp(nullif(p.front, 0)), flushed_at = now(),
    caught_up_at = CASE WHEN p.caught_up THEN now() ELSE c.caught_up_at END,
    records = c.records + p.views + p.repeats + p.bots + p.passed + p.rejects,
    views = c.views + p.views, repeats = c.repeats + p.repeats, bots = c.bots + p.bots,
    passed = c.passed + p.passed, rejects = c.rejects + p.rejects, no_viewer = c.no_viewer + p.no_viewer
FROM held JOIN unnest($2::int[], $3::bigint[], $4::int[], $5::bigint[], $6::bigint[], $7::boolean[],
    $8::bigint[], $9::bigint[], $10::bigint[], $11::bigint[], $12::bigint[], $13::bigint[])
    AS p (partition, next, epoch, log_end, front, caught_up, views, repeats, bots, passed, rejects, no_viewer) USING (partition)
WHERE c.partition = p.partition

-- name: hold_generations
SELECT count(*) FROM (
    SELECT FROM own.shards AS shards JOIN unnest($1::bigint[], $2::smallint[], $3::bigint[]) AS claimed (start, shard, generation)
        USING (start, shard, generation)
    WHERE loaded ORDER BY start, shard FOR SHARE OF shards
) AS held

-- name: plan_counts
-- Counts the partitions; none can be added while a flush holds some. MERGE must look up each row, since the
-- statistics of a table that is filling would have it read the whole table for every statement.
SELECT (SELECT count(*) FROM own.checkpoints)
FROM set_config('enable_hashjoin', 'off', true) AS a, set_config('enable_mergejoin', 'off', true) AS b,
    set_config('enable_seqscan', 'off', true) AS c, set_config('enable_memoize', 'off', true) AS d, set_config('jit', 'off', true) AS e

-- name: merge_totals
MERGE INTO own.totals AS t USING (
    SELECT unnest($1::text[]) AS item, unnest($2::text[]) AS kind, unnest($3::bigint[]) AS views, unnest($4::bigint[]) AS hits
) AS d ON (t.item, t.kind) = (d.item, d.kind)
WHEN MATCHED THEN UPDATE SET views = t.views + d.views, hits = t.hits + d.hits
WHEN NOT MATCHED THEN INSERT (item, kind, views, hits) VALUES (d.item, d.kind, d.views, d.hits)

-- name: merge_hourly
MERGE INTO own.hourly AS h USING (
    SELECT unnest($1::text[]) AS item, unnest($2::text[]) AS kind, unnest($3::bigint[]) AS views, unnest($4::bigint[]) AS hits,
        to_timestamp(unnest($5::bigint[])) AS hour
) AS d ON (h.item, h.kind, h.hour) = (d.item, d.kind, d.hour)
WHEN MATCHED THEN UPDATE SET views = h.views + d.views, hits = h.hits + d.hits
WHEN NOT MATCHED THEN INSERT (item, kind, views, hits, hour) VALUES (d.item, d.kind, d.views, d.hits, d.hour)

-- name: upsert_totals
INSERT INTO own.totals AS t (item, kind, views, hits)
SELECT unnest($1::text[]), unnest($2::text[]), unnest($3::bigint[]), unnest($4::bigint[])
ON CONFLICT (item, kind) DO UPDATE SET views = t.views + excluded.views, hits = t.hits + excluded.hits

-- name: upsert_hourly
INSERT INTO own.hourly AS h (item, kind, views, hits, hour)
SELECT unnest($1::text[]), unnest($2::text[]), unnest($3::bigint[]), unnest($4::bigint[]), to_timestamp(unnest($5::bigint[]))
ON CONFLICT (item, kind, hour) DO UPDATE SET views = h.views + excluded.views, hits = h.hits + excluded.hits

-- name: add_activity
INSERT INTO own.activity AS a (hour, partition, hits, first_offset, last_offset, flushed_at)
SELECT to_timestamp(unnest($1::bigint[])), unnest($2::int[]), unnest($3::bigint[]), unnest($4::bigint[]), unnest($5::bigint[]), now()
ON CONFLICT (hour, partition) DO UPDATE SET hits = a.hits + excluded.hits, flushed_at = now(),
    first_offset = least(a.first_offset, excluded.first_offset), last_offset = greatest(a.last_offset, excluded.last_offset)

-- name: strike_pending
WITH struck AS (DELETE FROM own.unsettled WHERE pending AND partition = $1 AND first_offset < $2 AND last_offset < $2)
UPDATE own.unsettled SET first_offset = $2, records = least(records, last_offset - $2 + 1)
WHERE pending AND partition = $1 AND first_offset < $2 AND last_offset >= $2

-- name: add_rejects
-- A run that goes on from an earlier flush stays one row.
WITH runs AS (
    SELECT run.*, (
        SELECT id FROM own.unsettled AS u
        WHERE u.partition = run.partition AND u.last_offset = run.first_offset - 1
            AND u.reason = run.reason AND u.cause = 'rejected' AND NOT u.pending
        LIMIT 1
    ) AS earlier
    FROM unnest($1::int[], $2::bigint[], $3::bigint[], $4::bigint[], $5::text[]) AS run (partition, first_offset, last_offset, records, reason)
), continued AS (
    UPDATE own.unsettled AS u SET last_offset = runs.last_offset, records = u.records + runs.records, noted_at = now()
    FROM runs WHERE u.id = runs.earlier
)
INSERT INTO own.unsettled (partition, first_offset, last_offset, records, reason, cause)
SELECT partition, first_offset, last_offset, records, reason, 'rejected' FROM runs WHERE earlier IS NULL

-- name: note_kept
UPDATE own.counter SET kept_before = greatest(kept_before, to_timestamp($1::bigint))

-- name: note_compacted
INSERT INTO own.unsettled (partition, first_offset, last_offset, records, reason, cause) VALUES ($1, $2, $3, $4, $5, 'lost')

-- name: rear
SELECT min(coalesce(extract(epoch FROM front)::bigint, 0)) FROM own.checkpoints
