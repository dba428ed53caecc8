-- name: move_checkpoint
UPDATE own.checkpoints SET next_offset = $2, end_offset = $2, leader_epoch = $3 WHERE partition = $1

-- name: split_unsettled
-- Makes $2 the first offset of a range, if it lay inside one.
WITH whole AS (
    SELECT * FROM own.unsettled WHERE partition = $1 AND first_offset < $2 AND last_offset >= $2 AND cause <> 'lost'
), head AS (
    UPDATE own.unsettled AS u SET last_offset = $2 - 1, records = least(u.records, $2 - u.first_offset)
    FROM whole WHERE u.id = whole.id
)
INSERT INTO own.unsettled (partition, first_offset, last_offset, records, cause, reason, pending, noted_at)
SELECT partition, $2, last_offset, greatest(records - ($2 - first_offset), 0), cause, reason, pending, noted_at FROM whole

-- name: withdraw_pending
UPDATE own.unsettled SET pending = false WHERE pending AND partition = $1 AND last_offset < $2

-- name: forget_offsets
-- From $2 on, the partition's offsets will name other records. What was noted of them stays only to be read by people.
WITH skipped AS (
    DELETE FROM own.unsettled WHERE partition = $1 AND first_offset >= $2 AND cause = 'skipped'
), rejected AS (
    UPDATE own.unsettled SET cause = 'lost', pending = false WHERE partition = $1 AND first_offset >= $2 AND cause = 'rejected'
), erasures AS (
    UPDATE live.erasures SET ends[$1 + 1] = $2 WHERE ends[$1 + 1] > $2
)
UPDATE own.counter SET intact_since = greatest(intact_since, (
    SELECT max(hour) + interval '1 hour' FROM own.activity WHERE partition = $1 AND last_offset >= $2
))

-- name: note_unread_tails
INSERT INTO own.unsettled (partition, first_offset, last_offset, records, cause, reason)
SELECT partition, next_offset, end_offset - 1, end_offset - next_offset, 'lost', $1 FROM own.checkpoints WHERE end_offset > next_offset

-- name: fold_partitions
-- Partition 0 inherits the tallies of those that a new topic lacks.
WITH gone AS (DELETE FROM own.checkpoints WHERE partition >= $1 RETURNING *)
UPDATE own.checkpoints AS c SET (records, views, repeats, bots, passed, rejects, no_viewer) = (
    SELECT c.records + sum(records), c.views + sum(views), c.repeats + sum(repeats), c.bots + sum(bots),
        c.passed + sum(passed), c.rejects + sum(rejects), c.no_viewer + sum(no_viewer)
    FROM gone
)
WHERE partition = 0 AND EXISTS (SELECT FROM gone)
