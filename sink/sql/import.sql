-- name: create_import_file
DROP TABLE IF EXISTS live.import_file;
CREATE UNLOGGED TABLE live.import_file (line bigint, views bigint, kind text COLLATE "C", item text COLLATE "C")

-- name: drop_import_file
DROP TABLE IF EXISTS live.import_file

-- name: analyze_import_file
ANALYZE live.import_file

-- name: first_listed_twice
SELECT kind, item, min(line), max(line) FROM live.import_file GROUP BY item, kind HAVING count(*) > 1 ORDER BY 3 LIMIT 1

-- name: import_summary
SELECT count(*), count(*) FILTER (WHERE i.views <> f.views), count(*) FILTER (WHERE i.views = f.views)
FROM live.import_file AS f LEFT JOIN live.imports AS i USING (item, kind)

-- name: import_totals
-- MERGE is safe, and faster than an upsert, because the workers are locked out.
MERGE INTO live.totals AS t USING (
    SELECT item, kind, f.views - coalesce(i.views, 0) AS more
    FROM live.import_file AS f LEFT JOIN live.imports AS i USING (item, kind) ORDER BY item, kind
) AS d ON (t.item, t.kind) = (d.item, d.kind)
WHEN MATCHED AND more <> 0 THEN UPDATE SET views = t.views + more, hits = t.hits + more
WHEN NOT MATCHED AND more <> 0 THEN INSERT (item, kind, views, hits) VALUES (d.item, d.kind, more, more)

-- name: note_imports
MERGE INTO live.imports AS i USING (SELECT * FROM live.import_file ORDER BY item, kind) AS f ON (i.item, i.kind) = (f.item, f.kind)
WHEN MATCHED AND f.views = 0 THEN DELETE
WHEN MATCHED AND i.views <> f.views THEN UPDATE SET views = f.views
WHEN NOT MATCHED AND f.views <> 0 THEN INSERT (item, kind, views) VALUES (f.item, f.kind, f.views)
