-- name: closable_windows
-- Time counts only while every partition is read to its end, so that an outage closes nothing.
-- A window starts less than an hour after the first hour that it touches.
WITH horizon AS (
    SELECT min(coalesce(caught_up_at, '-infinity')) - $1::interval AS moment FROM own.checkpoints
    HAVING NOT EXISTS (SELECT FROM own.unsettled WHERE pending)
)
SELECT ARRAY(
    SELECT start FROM own.windows AS windows, horizon
    WHERE NOT closed AND finish <= extract(epoch FROM moment) AND opened_at <= moment
        AND ($2::bigint[] IS NULL OR start = ANY ($2))
        AND NOT EXISTS (
            SELECT FROM own.activity
            WHERE hour > to_timestamp(start - 3600) AND hour < to_timestamp(least(finish, 253402300800)) AND flushed_at > moment
        )
    ORDER BY start LIMIT 64 FOR NO KEY UPDATE OF windows SKIP LOCKED
)

-- name: lock_windows_shards
SELECT FROM own.shards WHERE start = ANY ($1::bigint[]) ORDER BY start, shard FOR UPDATE

-- name: close_windows
WITH journal AS (DELETE FROM own.journal WHERE start = ANY ($1::bigint[])),
    shards AS (DELETE FROM own.shards WHERE start = ANY ($1))
UPDATE own.windows SET closed = true WHERE start = ANY ($1)
