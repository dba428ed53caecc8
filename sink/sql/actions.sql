-- name: exclude_others
SELECT pg_try_advisory_xact_lock(hashtext('viewcount command'), hashtext($1))

-- name: begin_action
INSERT INTO live.actions (action, arguments) VALUES ($1, $2) RETURNING id

-- name: update_action
UPDATE live.actions SET updated_at = now(), done = $2, total = $3, outcome = $4, finished_at = CASE WHEN $4 <> '' THEN now() END
WHERE id = $1

-- name: bump_revision
UPDATE live.counter SET revision = revision + 1

-- name: plan_large_joins
SELECT set_config('work_mem', '64MB', true), set_config('jit', 'off', true)
