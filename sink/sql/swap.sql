-- The swap changes rows, not tables, so that users' views, grants and open snapshots stay valid.
-- $1 is where the recount starts, or 0.

-- name: swap_tallies
-- A whole recount replaces the tallies. A partial one holds corrections, which count every old hit
-- as a repeat: the old views among them are moved back here, shared out as the partitions' views are.
WITH replaced AS (
    SELECT coalesce(sum(views), 0) AS views FROM live.hourly WHERE hour >= to_timestamp($1::bigint) AND $1 > 0
), shares AS (
    SELECT partition, ($1 > 0)::int AS kept,
        div(r.views * sum(c.views) OVER before, greatest(sum(c.views) OVER (), 1))
            - div(r.views * (sum(c.views) OVER before - c.views), greatest(sum(c.views) OVER (), 1)) AS views
    FROM live.checkpoints AS c, replaced AS r WINDOW before AS (ORDER BY partition)
)
UPDATE live.checkpoints AS l SET records = kept * l.records + s.records,
    views = kept * l.views + s.views - shares.views, repeats = kept * l.repeats + s.repeats + shares.views,
    bots = kept * l.bots + s.bots, passed = kept * l.passed + s.passed,
    rejects = kept * l.rejects + s.rejects, no_viewer = kept * l.no_viewer + s.no_viewer
FROM own.checkpoints AS s JOIN shares USING (partition) WHERE l.partition = s.partition

-- name: swap_totals
MERGE INTO live.totals AS t USING (
    SELECT item, kind, r.views, r.hits FROM recounted AS r FULL JOIN live.totals AS l USING (item, kind)
    WHERE (l.views, l.hits) IS DISTINCT FROM (r.views, r.hits)
) AS d ON (t.item, t.kind) = (d.item, d.kind)
WHEN MATCHED AND d.views IS NULL THEN DELETE
WHEN MATCHED THEN UPDATE SET views = d.views, hits = d.hits
WHEN NOT MATCHED THEN INSERT (item, kind, views, hits) VALUES (d.item, d.kind, d.views, d.hits)

-- name: swap_hourly
MERGE INTO live.hourly AS h USING (
    SELECT item, kind, hour, r.views, r.hits
    FROM own.hourly AS r FULL JOIN (SELECT * FROM live.hourly WHERE hour >= to_timestamp($1::bigint)) AS l USING (item, kind, hour)
    WHERE (l.views, l.hits) IS DISTINCT FROM (r.views, r.hits)
) AS d ON (h.item, h.kind, h.hour) = (d.item, d.kind, d.hour)
WHEN MATCHED AND d.views IS NULL THEN DELETE
WHEN MATCHED THEN UPDATE SET views = d.views, hits = d.hits
WHEN NOT MATCHED THEN INSERT (item, kind, hour, views, hits) VALUES (d.item, d.kind, d.hour, d.views, d.hits)

-- name: clear_activity
DELETE FROM live.activity WHERE hour >= to_timestamp($1::bigint)

-- name: clear_windows
WITH journal AS (DELETE FROM live.journal WHERE start >= $1), shards AS (DELETE FROM live.shards WHERE start >= $1)
DELETE FROM live.windows WHERE start >= $1

-- name: shadow_starts
SELECT ARRAY(SELECT start_offset FROM own.checkpoints ORDER BY partition)

-- name: clear_rejects
DELETE FROM live.unsettled WHERE partition = $1 AND first_offset >= $2 AND cause = 'rejected'

-- name: copy_shadow
INSERT INTO live.activity SELECT * FROM own.activity;
INSERT INTO live.windows SELECT * FROM own.windows;
INSERT INTO live.shards (start, shard) SELECT start, shard FROM own.shards;
INSERT INTO live.journal SELECT * FROM own.journal;
INSERT INTO live.unsettled (partition, first_offset, last_offset, records, cause, reason)
SELECT partition, first_offset, last_offset, records, cause, reason FROM own.unsettled ORDER BY id

-- name: close_history
UPDATE live.counter SET closed_before = to_timestamp(nullif($1::bigint, 0)),
    kept_before = greatest(to_timestamp(nullif($1, 0)), (SELECT kept_before FROM own.counter))
