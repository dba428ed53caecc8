-- name: counter
SELECT topic, consumer_group, rules, revision, created_at, now(), sha256(hash_key || 'addresses'::bytea) FROM {schema}.counter

-- name: counts
SELECT $1::text, asked.item, coalesce(found.views, 0), coalesce(found.hits, 0)
FROM unnest($2::text[]) WITH ORDINALITY AS asked (item, place)
LEFT JOIN {schema}.totals AS found ON found.item = asked.item COLLATE "C" AND found.kind = $1::text
ORDER BY asked.place

-- name: history
SELECT hour, views, hits FROM {schema}.hourly
WHERE kind = $1 AND item = $2 AND hour >= $3 AND hour < $4
ORDER BY hour

-- name: search
-- The columns' own collation folds ASCII alone, and is several times faster than the database's.
SELECT kind, item, views, hits FROM {schema}.totals
WHERE ($1::text = '' OR kind = $1::text) AND 0 < CASE
    WHEN octet_length($2::text) = length($2::text) THEN strpos(lower(item), lower($2::text COLLATE "C"))
    ELSE strpos(lower(item COLLATE "default"), lower($2::text))
END
ORDER BY item = $2::text DESC, views DESC, kind, item
LIMIT $3
