-- In all these files "own." stands before the tables that are being counted into, which in
-- a rebuild are its shadow tables, and "live." before those that readers see.
--
-- Locks are taken in one order: checkpoints, windows, shards, then the counts, each by its key.

-- name: limit_transaction
SELECT set_config('lock_timeout', $1, true), set_config('idle_in_transaction_session_timeout', $2, true),
    set_config('application_name', $3, true)

-- name: end_frozen_writers
-- No time-out of Postgres ends a client that froze half way through sending a statement or reading its rows.
SELECT pg_terminate_backend(pid) FROM pg_stat_activity
WHERE application_name = $1 AND usename = current_user AND datname = current_database()
    AND state = 'active' AND wait_event_type = 'Client' AND state_change < clock_timestamp() - $2::interval

-- name: take_over
UPDATE own.checkpoints SET version = $2, owner = $3
WHERE partition = ANY (ARRAY(SELECT partition FROM own.checkpoints WHERE partition = ANY ($1::int[]) ORDER BY partition FOR UPDATE))

-- name: versions
SELECT ARRAY(SELECT version FROM own.checkpoints WHERE partition = ANY ($1::int[]))

-- name: checkpoints
SELECT partition, leader_epoch, next_offset FROM own.checkpoints ORDER BY partition

-- name: erasures
SELECT id, kind, item, start, finish, ends FROM live.erasures ORDER BY id

-- name: pending
SELECT first_offset, last_offset, cause = 'rejected' FROM own.unsettled
WHERE pending AND partition = $1 AND first_offset >= $2 ORDER BY first_offset LIMIT $3

-- name: lock_counter
LOCK TABLE own.checkpoints, own.windows, own.shards IN EXCLUSIVE MODE

-- name: fence
WITH versions AS (UPDATE own.checkpoints SET version = 0),
    generations AS (UPDATE own.shards SET loaded = false WHERE loaded)
UPDATE own.counter SET revision = revision + 1
