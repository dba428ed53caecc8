-- name: counter
SELECT topic, consumer_group, coalesce(cluster_id, ''), topic_ids, hash_key, rules, earlier_rules,
    coalesce(extract(epoch FROM closed_before)::bigint, 0), coalesce(extract(epoch FROM kept_before)::bigint, 0), revision
FROM own.counter

-- name: create_counter
INSERT INTO own.counter AS c (topic, consumer_group, hash_key, rules) VALUES ($1, $2, $3, $4)
ON CONFLICT (singleton) DO UPDATE SET topic = $1, revision = c.revision + 1 WHERE c.topic_ids = '{}' AND c.topic <> $1

-- name: note_topic
UPDATE own.counter SET cluster_id = $1, topic_ids = array_remove(topic_ids, $2) || $2::text

-- name: add_checkpoints
INSERT INTO own.checkpoints (topic, partition, next_offset, leader_epoch, end_offset)
SELECT topic, number - 1, next, epoch, log_end
FROM own.counter, unnest($1::bigint[], $2::int[], $3::bigint[]) WITH ORDINALITY AS p (next, epoch, log_end, number)
ON CONFLICT DO NOTHING

-- name: note_unsettled
INSERT INTO own.unsettled (partition, first_offset, last_offset, records, cause, reason)
VALUES ($1, $2::bigint, $3::bigint - 1, $3 - $2, $4, $5)

-- name: set_rules
UPDATE own.counter SET earlier_rules = earlier_rules || jsonb_build_array(rules), rules = $1
