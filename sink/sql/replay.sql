-- name: mark_pending
UPDATE own.unsettled SET pending = true WHERE partition = $1 AND first_offset >= $2 AND cause <> 'lost' AND NOT pending

-- name: pending_summary
SELECT coalesce(sum(last_offset - first_offset + 1), 0),
    coalesce(sum(u.records) FILTER (WHERE cause = 'rejected'), 0),
    coalesce(sum(last_offset - first_offset + 1) FILTER (WHERE cause = 'skipped'), 0),
    count(*) FILTER (WHERE flushed_at IS NULL OR flushed_at < now() - interval '10 seconds') > 0
FROM own.unsettled AS u JOIN own.checkpoints USING (partition) WHERE pending

-- name: rejects_between
SELECT coalesce(sum(least(records, finish - first_offset)), 0)
FROM unnest($1::bigint[], $2::bigint[]) WITH ORDINALITY AS p (start, finish, number)
JOIN own.unsettled ON partition = number - 1 AND last_offset >= start AND first_offset < finish
WHERE cause = 'rejected'

-- name: reject_groups
SELECT DISTINCT ON (reason) reason, sum(records) OVER same, max(noted_at) OVER same, partition, last_offset, cause = 'rejected'
FROM own.unsettled WHERE cause <> 'skipped'
WINDOW same AS (PARTITION BY reason) ORDER BY reason, cause = 'lost', noted_at DESC, id DESC
