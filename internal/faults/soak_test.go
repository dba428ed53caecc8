//go:build full

package faults

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// kind is a fault, and its weight in the soak. Those that take long are rare.
type kind struct {
	weight int
	inject func(*rig)
}

var kinds = map[string]kind{
	"worker: kill -9":                       {40, (*rig).killWorker},
	"worker: kill -9 inside a flush":        {25, (*rig).killBeforeCommit},
	"worker: kill -9 after a commit":        {25, (*rig).killAfterCommit},
	"worker: SIGTERM":                       {50, (*rig).restartWorker},
	"worker: frozen":                        {6, (*rig).freezeWorker},
	"worker: frozen before a commit":        {6, (*rig).freezeBeforeCommit},
	"worker: frozen inside a statement":     {6, (*rig).freezeInStatement},
	"worker: scaled to 1, 8, 1 and back":    {2, (*rig).scaleOutAndIn},
	"Redis: FLUSHALL":                       {80, (*rig).flushRedis},
	"Redis: restart from an old snapshot":   {20, (*rig).rollBackRedis},
	"Redis: eviction":                       {45, (*rig).evictFromRedis},
	"Redis: full":                           {30, (*rig).fillRedis},
	"Redis: reply to a claim lost":          {45, (*rig).loseClaimReply},
	"Redis: reply to a load lost":           {10, (*rig).loseSealReply},
	"Postgres: crash":                       {10, (*rig).crashPostgres},
	"Postgres: crash inside a flush":        {6, (*rig).crashPostgresInFlush},
	"Postgres: reply to a commit lost":      {45, (*rig).loseCommitReply},
	"Postgres: restored from an old backup": {4, (*rig).restorePostgres},
	"Kafka: broker restart":                 {1, (*rig).restartBroker},
	"Kafka: broker crash":                   {1, (*rig).crashBroker},
	"Kafka: log truncated":                  {2, (*rig).truncateLog},
	"Kafka: aborted transactions":           {24, (*rig).publishTransactions},
	"Kafka: partition added":                {2, (*rig).addPartition},
	"Kafka: records expired unread":         {3, (*rig).expireUnread},
	"Kafka: topic deleted and made again":   {3, (*rig).remakeTopic},
	"Kafka: group's offsets set to 0":       {3, (*rig).rewindGroup},
	"Kafka: group's offsets set to the end": {3, (*rig).fastForwardGroup},
	"Kafka: group deleted":                  {3, (*rig).deleteGroup},
}

// schedule deals from shuffled decks, so that a soak of a whole deck has every kind.
func schedule(faults int) (names []string) {
	random := rand.New(rand.NewPCG(*seed, 2))
	for len(names) < faults {
		var deck []string
		for _, name := range slices.Sorted(maps.Keys(kinds)) {
			deck = append(deck, slices.Repeat([]string{name}, kinds[name].weight)...)
		}
		random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		names = append(names, deck...)
	}
	return names[:faults]
}

// TestSoak does not wait for the workers to recover from one fault before the next. scripts/soak runs it at full size.
func TestSoak(t *testing.T) {
	t.Parallel()
	r := running(t, 3, setup{
		kafka: ownKafka(t), redis: ownRedis(t), postgres: ownPostgres(t), tapped: true,
		workload: mixedEvents(*events*2+1_000_000, 300_000), flags: []string{"--memory=256MiB"},
	})
	began, fired, spent := time.Now(), map[string]int{}, map[string]time.Duration{}
	for i, name := range schedule(*soakFaults) {
		r.awaitStarted(r.workers...)
		r.traffic.awaitOwed()
		r.traffic.owed.Store(int64(*events) * int64(i+1) / int64(*soakFaults))
		t.Logf("fault %d, after %d events: %s", i+1, r.traffic.sent.Load(), name)
		injected := time.Now()
		kinds[name].inject(r)
		fired[name]++
		spent[name] += time.Since(injected)
	}
	r.traffic.awaitOwed()
	var table strings.Builder
	for _, name := range slices.Sorted(maps.Keys(fired)) {
		fmt.Fprintf(&table, "%5d  %-40s %4.0f s\n", fired[name], name, spent[name].Seconds())
	}
	t.Logf("seed %d: %d faults in %s\n%s", *seed, *soakFaults, time.Since(began).Round(time.Second), &table)
	r.requireExact()
}
