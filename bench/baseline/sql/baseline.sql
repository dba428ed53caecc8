-- name: create
CREATE SCHEMA viewcount;
CREATE TABLE viewcount.totals (
    kind text COLLATE "C", item text COLLATE "C", views bigint, hits bigint,
    PRIMARY KEY (item, kind)
) WITH (fillfactor = 70);
CREATE TABLE viewcount.hourly (
    kind text COLLATE "C", item text COLLATE "C", hour timestamptz, views bigint, hits bigint,
    PRIMARY KEY (item, kind, hour)
) WITH (fillfactor = 70);
CREATE TABLE viewcount.progress (done bigint);

-- name: add one
WITH hours AS (
    INSERT INTO viewcount.hourly AS h VALUES ($1, $2, $3, 1, 1)
    ON CONFLICT (item, kind, hour) DO UPDATE SET views = h.views + 1, hits = h.hits + 1
)
INSERT INTO viewcount.totals AS t VALUES ($1, $2, 1, 1)
ON CONFLICT (item, kind) DO UPDATE SET views = t.views + 1, hits = t.hits + 1;

-- name: add many
WITH batch (kind, item, hour, views, hits) AS (
    SELECT * FROM unnest($1::text[], $2::text[], $3::timestamptz[], $4::bigint[], $5::bigint[])
), hours AS (
    INSERT INTO viewcount.hourly AS h SELECT * FROM batch
    ON CONFLICT (item, kind, hour) DO UPDATE SET views = h.views + excluded.views, hits = h.hits + excluded.hits
), progress AS (
    INSERT INTO viewcount.progress SELECT sum(hits) FROM batch
)
INSERT INTO viewcount.totals AS t SELECT kind, item, sum(views), sum(hits) FROM batch GROUP BY item, kind ORDER BY item, kind
ON CONFLICT (item, kind) DO UPDATE SET views = t.views + excluded.views, hits = t.hits + excluded.hits;

-- name: progress
INSERT INTO viewcount.progress VALUES ($1);
