-- name: top_ever
SELECT kind, item, views, hits FROM {schema}.totals
WHERE ($1::text = '' OR kind = $1::text) AND views > 0
ORDER BY views DESC, kind, item
LIMIT $2

-- name: top_between
SELECT kind, item, sum(views)::bigint, sum(hits)::bigint FROM {schema}.hourly
WHERE ($1::text = '' OR kind = $1::text) AND hour >= $3 AND hour <= $4
GROUP BY item, kind
HAVING sum(views) > 0
ORDER BY sum(views) DESC, kind, item
LIMIT $2

-- name: sums_between
SELECT asked.kind, asked.item, sums.views, sums.hits
FROM unnest($1::text[], $2::text[]) AS asked (kind, item), LATERAL (
    SELECT sum(views)::bigint AS views, sum(hits)::bigint AS hits FROM {schema}.hourly
    WHERE item = asked.item COLLATE "C" AND kind = asked.kind COLLATE "C" AND hour >= $3 AND hour <= $4
) AS sums
WHERE sums.views > 0
