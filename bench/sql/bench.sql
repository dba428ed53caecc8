-- The two polls for completion each sum a few rows, so they cost every contender the same.

-- name: checkpoints
SELECT coalesce(sum(next_offset), 0)::bigint FROM viewcount.checkpoints;

-- name: progress
SELECT coalesce(sum(done), 0)::bigint FROM viewcount.progress;

-- name: each checkpoint
SELECT partition, next_offset FROM viewcount.checkpoints;

-- name: owned partitions
SELECT count(*) FROM viewcount.checkpoints WHERE owner IS NOT NULL;

-- name: hourly rows
SELECT count(*) FROM viewcount.hourly;

-- name: waiting for locks
SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock';

-- name: deadlocks
SELECT sum(deadlocks)::bigint FROM pg_stat_database;

-- name: shape peers' tables
CREATE SCHEMA shaped;
CREATE VIEW shaped.totals AS
SELECT '' AS kind, item, views, 0 AS hits FROM viewcount.totals;
CREATE VIEW shaped.hourly AS
SELECT '' AS kind, item, to_timestamp(hour * 3600) AS hour, views, 0 AS hits FROM viewcount.hourly;

-- name: bytes a view in the journal
SELECT round(pg_total_relation_size('viewcount.journal') / sum(views))::bigint FROM viewcount.checkpoints;

-- name: bytes an item in totals
SELECT pg_total_relation_size('viewcount.totals') / count(*) FROM viewcount.totals;

-- name: bytes an item and hour in hourly
SELECT pg_total_relation_size('viewcount.hourly') / count(*) FROM viewcount.hourly;
