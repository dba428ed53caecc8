-- name: erasable
SELECT coalesce(sum(views), 0), coalesce(sum(hits), 0) FROM (
    SELECT views, hits FROM live.hourly
    WHERE (kind, item) = ($1, $2) AND extract(epoch FROM hour) >= $3::bigint AND extract(epoch FROM hour) < $4::bigint AND NOT $5
    UNION ALL SELECT views, hits FROM live.totals WHERE (kind, item) = ($1, $2) AND $5
) AS covered

-- name: note_erasure
INSERT INTO live.erasures (kind, item, start, finish, ends)
SELECT $1, $2, $3, $4, ARRAY(
    SELECT greatest(log_end, next_offset)
    FROM unnest($5::bigint[]) WITH ORDINALITY AS p (log_end, number)
    FULL JOIN (SELECT partition + 1 AS number, next_offset FROM live.checkpoints) AS c USING (number) ORDER BY number
)

-- name: erase_hours
WITH erased AS (
    DELETE FROM live.hourly
    WHERE (kind, item) = ($1, $2) AND extract(epoch FROM hour) >= $3::bigint AND extract(epoch FROM hour) < $4::bigint
    RETURNING views, hits
)
UPDATE live.totals AS t SET (views, hits) = (SELECT t.views - sum(views), t.hits - sum(hits) FROM erased)
WHERE (kind, item) = ($1, $2) AND EXISTS (SELECT FROM erased)

-- name: erase_total
WITH import AS (DELETE FROM live.imports WHERE (kind, item) = ($1, $2) AND $3)
DELETE FROM live.totals WHERE (kind, item) = ($1, $2) AND ($3 OR hits = 0)
