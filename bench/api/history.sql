-- A million items and 10 million hourly rows over the 720 hours before this one. Items and kinds are
-- those of recount.Workload. Each hour has the 4,000 most popular, at Zipf(1.1), and 9,889 of the rest.
SET LOCAL work_mem = '256MB';
SET LOCAL maintenance_work_mem = '1GB';
ALTER TABLE viewcount.hourly DROP CONSTRAINT hourly_pkey;

INSERT INTO viewcount.hourly (hour, kind, item, views, hits)
SELECT date_trunc('hour', now(), 'UTC') - age * interval '1 hour', (ARRAY['post', 'video', 'product'])[item % 3 + 1], item, views, views * 10 / 7
FROM (
    SELECT age,
        CASE WHEN place < 4000 THEN place ELSE 4000 + (age::bigint * 9889 + place) * 7919 % 996000 END AS item,
        1 + floor((0.5 + random()) * (1 + 20000 / (place + 1)::float8 ^ 1.1))::bigint AS views
    FROM (SELECT age, generate_series(0, 13888) AS place FROM generate_series(720, 1, -1) AS age) AS places
) AS made;

ALTER TABLE viewcount.hourly ADD PRIMARY KEY (item, kind, hour);

INSERT INTO viewcount.totals (kind, item, views, hits)
SELECT kind, item, sum(views), sum(hits) FROM viewcount.hourly GROUP BY item, kind;

INSERT INTO viewcount.activity (hour, partition, hits, first_offset, last_offset, flushed_at)
SELECT hour, 0, sum(hits), 0, 0, now() FROM viewcount.hourly GROUP BY hour;
