-- name: create_windows
WITH created AS (
    INSERT INTO own.windows (start, finish, shard_bits)
    SELECT unnest($1::bigint[]), unnest($2::bigint[]), unnest($3::smallint[])
    ON CONFLICT DO NOTHING RETURNING start, shard_bits
)
INSERT INTO own.shards (start, shard) SELECT start, generate_series(0, (1 << shard_bits) - 1) FROM created

-- name: windows
SELECT start, finish, shard_bits, closed,
    ARRAY(SELECT CASE WHEN loaded THEN generation ELSE 0 END FROM own.shards AS s WHERE s.start = w.start ORDER BY shard)
FROM own.windows AS w WHERE start = ANY ($1::bigint[]) ORDER BY start

-- name: read_shards
SELECT generation, loaded
FROM own.shards AS shards JOIN unnest($1::bigint[], $2::smallint[]) AS wanted (start, shard) USING (start, shard)
ORDER BY start, shard

-- name: lock_shards
SELECT generation, loaded
FROM own.shards AS shards JOIN unnest($1::bigint[], $2::smallint[]) AS wanted (start, shard) USING (start, shard)
ORDER BY start, shard FOR UPDATE OF shards

-- name: open_journal
-- The lateral join reads one shard after another, which is how Redis takes them fastest.
DECLARE journal NO SCROLL CURSOR FOR
SELECT generation, fingerprints
FROM unnest($1::bigint[], $2::smallint[], $3::bigint[]) AS wanted (start, shard, generation),
    LATERAL (SELECT fingerprints FROM own.journal AS j WHERE (j.start, j.shard) = (wanted.start, wanted.shard) OFFSET 0) AS won

-- name: set_generations
UPDATE own.shards AS s SET generation = fresh.generation, loaded = true
FROM unnest($1::bigint[], $2::smallint[], $3::bigint[]) AS fresh (start, shard, generation)
WHERE (s.start, s.shard) = (fresh.start, fresh.shard)

-- name: journal_bytes
SELECT coalesce(sum(octet_length(fingerprints)), 0) FROM own.journal WHERE start = ANY ($1::bigint[])

-- name: generations
SELECT ARRAY(SELECT generation FROM own.shards WHERE generation <> 0)
