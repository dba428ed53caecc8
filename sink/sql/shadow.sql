-- A recount has tables of its own beside the live ones. Its closed_before is where it starts,
-- its earlier_rules hold the live rules, and its revision is the live one that it belongs to.

-- name: create_shadow
-- A crash of Postgres empties them all together, and the recount starts again.
CREATE UNLOGGED TABLE own.counter (LIKE live.counter INCLUDING ALL);
CREATE UNLOGGED TABLE own.totals (LIKE live.totals INCLUDING ALL) WITH (fillfactor = 70);
CREATE UNLOGGED TABLE own.hourly (LIKE live.hourly, PRIMARY KEY (item, kind, hour)) WITH (fillfactor = 70);
CREATE UNLOGGED TABLE own.checkpoints (LIKE live.checkpoints INCLUDING ALL, start_offset bigint NOT NULL DEFAULT 0);
CREATE UNLOGGED TABLE own.unsettled (LIKE live.unsettled INCLUDING ALL);
CREATE UNLOGGED TABLE own.activity (LIKE live.activity INCLUDING ALL);
CREATE UNLOGGED TABLE own.windows (LIKE live.windows INCLUDING ALL);
CREATE UNLOGGED TABLE own.shards (LIKE live.shards INCLUDING ALL);
CREATE UNLOGGED TABLE own.journal (LIKE live.journal INCLUDING ALL);
CREATE UNLOGGED TABLE own.differences (
    LIKE live.totals, recount_views bigint, recount_hits bigint, missing bigint, wrong boolean, repeats bigint
)

-- name: drop_shadow
DROP TABLE IF EXISTS own.counter, own.totals, own.hourly, own.checkpoints, own.unsettled, own.activity,
    own.windows, own.shards, own.journal, own.differences

-- name: start_shadow
WITH counter AS (
    INSERT INTO own.counter (topic, consumer_group, cluster_id, topic_ids, hash_key, rules, earlier_rules, closed_before, revision)
    SELECT topic, consumer_group, cluster_id, topic_ids, hash_key, $1, jsonb_build_array(rules), to_timestamp(nullif($2::bigint, 0)), $3
    FROM live.counter
)
INSERT INTO own.checkpoints (topic, partition, next_offset, start_offset)
SELECT topic, partition, start, start FROM (
    SELECT topic, partition, least(($4::bigint[])[partition + 1], next_offset, (
        SELECT min(first_offset) FROM live.activity AS a WHERE a.partition = c.partition AND hour >= to_timestamp($2)
    )) AS start
    FROM live.checkpoints AS c
) AS starts

-- name: shadow_is_current
SELECT EXISTS (
    SELECT FROM own.counter AS s JOIN live.counter AS l USING (revision, hash_key)
    WHERE s.rules = $1 AND s.closed_before IS NOT DISTINCT FROM to_timestamp(nullif($2::bigint, 0))
)

-- name: extend_shadow
-- Marks as pending what the live counter has read since the last time, or, given $3, the log up to those ends.
-- Its rejects are read like the rest if $1, as rejects if $2, and otherwise not at all.
WITH spans AS (
    SELECT l.topic, partition, coalesce(s.next_offset, 0) AS start,
        greatest(s.next_offset, l.next_offset, ($3::bigint[])[partition + 1]) AS finish,
        CASE WHEN $3 IS NULL THEN l.leader_epoch ELSE -1 END AS epoch
    FROM live.checkpoints AS l LEFT JOIN own.checkpoints AS s USING (partition)
), parts AS (
    SELECT partition, int8multirange(int8range(start, finish)) AS whole,
        coalesce(skipped, '{}') AS skipped, coalesce(rejected, '{}') AS rejected
    FROM spans, LATERAL (
        SELECT range_agg(int8range(first_offset, last_offset, '[]')) FILTER (WHERE cause = 'skipped') AS skipped,
            range_agg(int8range(first_offset, last_offset, '[]')) FILTER (WHERE cause = 'rejected' AND NOT $1) AS rejected
        FROM live.unsettled AS u WHERE u.partition = spans.partition AND last_offset >= start
    ) AS unsettled
), ranges AS (
    SELECT partition, unnest(whole - skipped - rejected) AS offsets, 'skipped' AS cause FROM parts
    UNION ALL SELECT partition, unnest(whole * rejected), 'rejected' FROM parts WHERE $2
), marked AS (
    INSERT INTO own.unsettled (partition, first_offset, last_offset, records, cause, pending)
    SELECT partition, lower(offsets), upper(offsets) - 1, upper(offsets) - lower(offsets), cause, true FROM ranges
)
INSERT INTO own.checkpoints (topic, partition, next_offset, leader_epoch) SELECT topic, partition, finish, epoch FROM spans
ON CONFLICT (partition) DO UPDATE SET next_offset = excluded.next_offset, leader_epoch = excluded.leader_epoch, version = 0

-- name: shadow_is_level
SELECT NOT EXISTS (SELECT FROM own.unsettled WHERE pending) AND NOT EXISTS (
    SELECT FROM live.checkpoints AS l LEFT JOIN own.checkpoints AS s USING (partition) WHERE s.next_offset IS DISTINCT FROM l.next_offset
)

-- name: intact_since
-- The first hour from which the log, starting at $1, still holds every record that was counted.
SELECT coalesce(extract(epoch FROM greatest(intact_since, (
    SELECT max(hour) + interval '1 hour' FROM live.activity WHERE first_offset < ($1::bigint[])[partition + 1]
)))::bigint, 0) FROM live.counter

-- name: records_missed
-- A recount of a whole partition finds fewer records than were read live only if the log was compacted.
SELECT coalesce(sum(greatest(l.records - s.records, 0)), 0) FROM live.checkpoints AS l JOIN own.checkpoints AS s USING (partition)
WHERE s.start_offset = 0

-- name: recounted_totals
-- Stands before the statements that name it.
WITH recounted AS (
    SELECT item, kind, sum(views)::bigint AS views, sum(hits)::bigint AS hits FROM (
        SELECT item, kind, views, hits FROM own.totals
        UNION ALL SELECT item, kind, views, hits FROM live.hourly WHERE hour < to_timestamp($1::bigint)
        UNION ALL SELECT item, kind, views, views FROM live.imports
    ) AS parts GROUP BY item, kind
)
