-- name: shadow_hours
SELECT ARRAY(SELECT DISTINCT extract(epoch FROM hour)::bigint FROM own.activity)

-- name: find_differences
-- Hits must agree hour by hour. Views must agree within each grain ($3, by the hours of $2),
-- since a view stands in the hour of whichever of its events was judged first.
, hours AS (
    SELECT item, kind, extract(epoch FROM hour)::bigint AS hour,
        coalesce(r.views, 0) - coalesce(l.views, 0) AS missing, l.hits IS DISTINCT FROM r.hits AS wrong
    FROM (SELECT * FROM live.hourly WHERE hour >= to_timestamp($1)) AS l FULL JOIN own.hourly AS r USING (item, kind, hour)
    WHERE (l.views, l.hits) IS DISTINCT FROM (r.views, r.hits)
), grains AS (
    SELECT item, kind, sum(missing) AS missing, bool_or(wrong) AS wrong
    FROM hours LEFT JOIN unnest($2::bigint[], $3::bigint[]) AS g (hour, grain) USING (hour)
    GROUP BY item, kind, coalesce(grain, hour)
), history AS (
    SELECT item, kind, sum(missing) AS missing, bool_or(wrong OR missing < 0) AS wrong FROM grains GROUP BY item, kind
), compared AS (
    SELECT item, kind, coalesce(l.views, 0) AS views, coalesce(l.hits, 0) AS hits,
        coalesce(r.views, 0) AS recount_views, coalesce(r.hits, 0) AS recount_hits,
        coalesce(missing, 0) AS missing, coalesce(wrong, false) AS wrong
    FROM live.totals AS l FULL JOIN recounted AS r USING (item, kind) FULL JOIN history USING (item, kind)
)
INSERT INTO own.differences (item, kind, views, hits, recount_views, recount_hits, missing, wrong, repeats)
SELECT *, coalesce((SELECT hits - views FROM own.totals AS t WHERE (t.item, t.kind) = (d.item, d.kind)), 0) FROM (
    SELECT item, kind, views, hits, recount_views, recount_hits, missing,
        wrong OR hits <> recount_hits OR views + missing <> recount_views AS wrong
    FROM compared
) AS d WHERE wrong OR missing > 0

-- name: find_changes
INSERT INTO own.differences (item, kind, views, hits, recount_views, recount_hits)
SELECT item, kind, coalesce(l.views, 0), coalesce(l.hits, 0), coalesce(r.views, 0), coalesce(r.hits, 0)
FROM live.totals AS l FULL JOIN recounted AS r USING (item, kind) WHERE (l.views, l.hits) IS DISTINCT FROM (r.views, r.hits)

-- name: clear_differences
DELETE FROM own.differences

-- name: any_views_missing
SELECT EXISTS (SELECT FROM own.differences WHERE NOT wrong)

-- name: excuse_unflushed_winners
-- A view whose winner the live counter had yet to flush is, for the recount, a repeat past the checkpoints.
DELETE FROM own.differences AS d USING own.totals AS t
WHERE (t.item, t.kind) = (d.item, d.kind) AND NOT wrong AND missing <= t.hits - t.views - repeats

-- name: difference_summary
SELECT count(*), coalesce(sum(recount_views - views), 0), coalesce(sum(recount_hits - hits), 0) FROM own.differences

-- name: largest_differences
SELECT kind, item, views, hits, recount_views, recount_hits FROM own.differences
ORDER BY abs(recount_views - views) DESC, abs(recount_hits - hits) DESC, kind, item LIMIT $1
