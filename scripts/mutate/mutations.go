package main

// mutation replaces text that stands once in a file. One of the tests must then fail.
type mutation struct {
	name, tests, file, old, mutated string
}

const simulation = "TestSimulation$"

// Rule 7 has none: it limits a cache that the worker does not have.
var mutations = []mutation{
	{"rule 1, a record wins by its own position (script)", "TestRule1A", "dedup/scripts.go",
		"redis.call('HGET', KEYS[1], ARGV[i])", "''"},
	{"rule 1, a record wins by its own position (bulk)", "TestRule1A", "dedup/bulk.go",
		"holderOf(holder)", "Journaled"},
	{"rule 1, any record of the round may hold the view", "TestRule1A", "aggregator/claim.go",
		".Holder == e.position", ".Holder == e.position && p.Claims[p.asks[i]].Position == e.position"},
	{"rule 1, a shard must be ready (script)", "TestRule1A", "dedup/scripts.go",
		"claimScript = refuseUnlessReady +", "claimScript ="},
	{"rule 1, a shard must be ready (bulk)", "TestRule1A", "dedup/bulk.go",
		"ready.Val() != int64(1)", "ready == nil"},
	{"rule 1, ready holds the replication ID", "TestRule1A", "dedup/scripts.go",
		"stamp = id .. id", "stamp = 'ready'"},

	{"rule 2, a load locks its shards", "TestRule2", "sink/sql/shards.sql",
		" FOR UPDATE OF shards", ""},
	{"rule 2, the journal is read in a later snapshot", "TestRule2ALoadWaits", "sink/store.go",
		"pgx.ReadCommitted", "pgx.RepeatableRead"},
	{"rule 2, a changed generation stands", "TestRule2", "aggregator/store.go",
		"valid && stored != r.Generation", "valid && r.Generation == 0"},
	{"rule 2, a seal checks the length", "TestRule2", "dedup/scripts.go",
		"~= tonumber(ARGV[2])", "< 0"},

	{"rule 3, a load takes a new generation", "TestRule3", "aggregator/load.go",
		"ws.worker.Random()", "cmp.Or(known, ws.worker.Random())"},
	{"rule 3, the client does not retry", "TestRule3", "internal/connect/redis.go",
		"MaxRetries = -1", "MaxRetries = 3"},

	{"rule 4, a flush compares versions", "TestRule4", "sink/sql/flush.sql",
		"AND version = $1", "AND $1::bigint > 0"},
	{"rule 4, a flush checks generations", "TestRule4", "sink/flush.go",
		"held < len(shards)", "held < 0"},
	{"rule 4, a flush holds generations", "TestRule2ALoadWaits", "sink/sql/flush.sql",
		" FOR SHARE OF shards", ""},
	{"rule 4, also those that gave only repeats", "TestRule4", "aggregator/claim.go",
		"claimed.Won = append(claimed.Won, won)",
		"if len(won) == 0 && len(claimed.Won) == 0 { delete(v.journal, shardID{p.window.Start, p.index}) }; claimed.Won = append(claimed.Won, won)"},
	{"rule 4, Kafka's offsets come last", "TestRule4", "aggregator/flush.go",
		"rear, err := f.worker.Store.Flush", "f.worker.Committer.Commit(ctx, checkpoints); rear, err := f.worker.Store.Flush"},

	{"rule 5, opening a window checks the lease", "TestRule5", "sink/shards.go",
		"windows, tx.checkLease(ctx, lease)", "windows, nil"},
	{"rule 5, a load checks the lease", "TestRule5", "sink/shards.go",
		"err := tx.checkLease(ctx, lease); err != nil", "err := ctx.Err(); err != nil"},

	{"rule 6, a failed claim ends the session", "TestRule6", "aggregator/session.go",
		"complete, err := s.claimer.claim(ctx, round)", "complete, _ := s.claimer.claim(ctx, round); var err error"},
	{"rule 6, a failed flush ends the session", "TestRule6", "aggregator/session.go",
		"s.flusher.flush(ctx, batch); err != nil", "s.flusher.flush(ctx, batch); ctx.Err() != nil"},
	{"rule 6, versions are checked when idle", "TestRule6", "aggregator/read.go",
		"age >= idleFlush", "false"},
	{"rule 6, an offset is judged once", "TestRule6", "aggregator/stream.go",
		"first < c.next || ", ""},
	{"rule 6, no offset is passed over unnoticed", "TestRule6", "aggregator/stream.go",
		" || first > c.next && chunk.Start > c.next", ""},
	{"rule 6, nor on a quiet partition", "TestRule6", "aggregator/flush.go",
		"p.Tally == Tally{} &&", "false &&"},

	{"rule 8, a fence replaces versions", "TestRule8", "sink/sql/session.sql",
		"SET version = 0", "SET version = version"},
	{"rule 8, a fence clears generations", "TestRule8", "sink/sql/session.sql",
		"SET loaded = false", "SET loaded = true"},
	{"rule 8, a fence locks the tables", "TestRule8", "sink/sql/session.sql",
		"IN EXCLUSIVE MODE", "IN ACCESS SHARE MODE"},
	{"rule 8, a broken log is a fence", "TestRule8", "sink/repair.go",
		"run = s.fenced", "run = s.transact"},

	{"rule 9, only pending offsets are judged", "TestRule9", "aggregator/pending.go",
		"record.Offset >= c.ranges[0].First", "true"},
	{"rule 9, the flush strikes them off", "TestRule9", "sink/flush.go",
		"p.ReadAgainTo > 0", "false"},
	{"rule 9, a replay seeks", "TestRule9", "aggregator/pending.go",
		"c.ranges[0].First-c.next > seekDistance", "false"},
	{"rule 9, unsettled offsets end at a truncation", "TestRule9", "sink/repair.go",
		`"forget_offsets", `, ""},
	{"rule 9, a replay notices a truncation", "TestRule9", "aggregator/pending.go",
		"record.Epoch > c.Epoch", "false"},
	{"rule 9, pending ranges come with the lease", "TestRule9", "sink/lease.go",
		"ranges, tx.checkLease(ctx, lease)", "ranges, nil"},

	{"rule 10, the clock has no say", "TestRule10", "aggregator/stream.go",
		"r.judge.record(r.round, c, &chunk.Records[i], false)", "chunk.Records[i].Stamped = time.Now(); r.judge.record(r.round, c, &chunk.Records[i], false)"},
	{"rule 10, only a hit claims", "TestRule10", "aggregator/judge.go",
		"if j.tally(c, record, outcome, 1) {", "if j.tally(c, record, outcome, 1) || outcome == decode.Bot {"},

	{"backlog, partitions keep pace", "TestAMonth", "aggregator/stream.go",
		"c.lead > max(maxLead/len(s.ordered), 1<<14) || ", ""},
	{"backlog, windows are dropped early", "TestAMonth", "aggregator/windows.go",
		"ws.drop(ctx, left)", "_ = left"},

	// These show that the simulation can fail.
	{"simulation, any record of the round may hold the view", simulation, "aggregator/claim.go",
		".Holder == e.position", ".Holder == e.position && p.Claims[p.asks[i]].Position == e.position"},
	{"simulation, a batch rests on one generation of a shard", simulation, "aggregator/claim.go",
		"if claimed.Generation != p.Generation {", "if claimed.Generation = p.Generation; false {"},
	{"simulation, a refusal is heeded", simulation, "aggregator/claim.go",
		"if p.Refused {", "if p.Refused = false; false {"},
	{"simulation, a lease can be lost", simulation, "aggregator/store.go",
		"uint64(stored-l.Version) < 1<<30", "stored >= 0"},
	{"simulation, a truncation is repaired", simulation, "aggregator/repair.go",
		"case extent.Truncated:", "case false:"},
	{"simulation, an erased view can count again", simulation, "aggregator/erasure.go",
		"latest = max(latest, erasure.ID)", "latest = 0"},
	{"simulation, a late hit is taken back", simulation, "aggregator/flush.go",
		"b.rejectLate(tallies)", ""},
	{"simulation, a rebuild keeps the history before --since", simulation, "aggregator/judge.go",
		"j.keptDecoder != nil &&", "false &&"},
}
