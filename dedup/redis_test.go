package dedup_test

import (
	"context"
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/dedup"
	"github.com/viewcount/viewcount/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func open(t *testing.T) (_ redis.UniversalClient, _ *dedup.Redis, counter string) {
	client, err := testenv.Redis(t).Open(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	counter = strconv.FormatUint(rand.Uint64(), 36)
	return client, dedup.New(client, counter), counter
}

func fingerprint(n int) (f dedup.Fingerprint) {
	binary.LittleEndian.PutUint64(f[:], uint64(n))
	return f
}

func packed(first, end int) (all []byte) {
	for n := first; n < end; n++ {
		f := fingerprint(n)
		all = append(all, f[:]...)
	}
	return all
}

func bundle(generation int64, position dedup.Position, numbers ...int) *dedup.Bundle {
	b := &dedup.Bundle{Generation: generation}
	for _, n := range numbers {
		b.Claims = append(b.Claims, dedup.Claim{Fingerprint: fingerprint(n), Position: position + dedup.Position(n)})
	}
	return b
}

// bulkSets counts the HSETEX commands that go out. With unknown set, the server knows them no more than Redis 7 does.
type bulkSets struct {
	unknown bool
	sent    int
}

func (*bulkSets) DialHook(next redis.DialHook) redis.DialHook          { return next }
func (*bulkSets) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (b *bulkSets) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, commands []redis.Cmder) error {
		for _, command := range commands {
			if command.Name() == "hsetex" {
				if b.sent++; b.unknown {
					command.Args()[0] = "no-such-command"
				}
			}
		}
		return next(ctx, commands)
	}
}

func TestClaimsAnswerAsAMapDoes(t *testing.T) {
	sets := &bulkSets{}
	claimAtRandom(t, sets)
	require.Positive(t, sets.sent)
}

func claimAtRandom(t *testing.T, sets *bulkSets) {
	client, claims, _ := open(t)
	client.AddHook(sets)
	require.NoError(t, claims.Seal(t.Context(), map[int64]int64{1: 0, 2: 0, 3: 0}))
	random := rand.New(rand.NewPCG(3, 4))
	holders := map[[2]any]dedup.Position{}
	for round := range 12 {
		var bundles []*dedup.Bundle
		for generation := range int64(3) {
			size := []int{1, 255, 256, 513, 1500}[random.IntN(5)]
			bundles = append(bundles, bundle(generation+1, dedup.At(int32(round), 0), random.Perm(size << random.IntN(4))[:size]...))
		}
		require.NoError(t, claims.Claim(t.Context(), bundles))
		checkHolders(t, holders, bundles)
	}
}

func checkHolders(t *testing.T, holders map[[2]any]dedup.Position, bundles []*dedup.Bundle) {
	for _, b := range bundles {
		require.False(t, b.Refused)
		for _, claim := range b.Claims {
			field := [2]any{b.Generation, claim.Fingerprint}
			if _, taken := holders[field]; !taken {
				holders[field] = claim.Position
			}
			require.Equal(t, holders[field], claim.Holder)
		}
	}
}

func TestWorkersThatClaimAtOnceAgreeOnEveryHolder(t *testing.T) {
	client, claims, counter := open(t)
	require.NoError(t, claims.Seal(t.Context(), map[int64]int64{1: 0}))
	var bundles []*dedup.Bundle
	done := make(chan error)
	for worker := range 4 {
		b := bundle(1, dedup.At(int32(worker), 0), rand.New(rand.NewPCG(5, uint64(worker))).Perm(8000)[:3000]...)
		bundles = append(bundles, b)
		go func() { done <- dedup.New(client, counter).Claim(t.Context(), []*dedup.Bundle{b}) }()
	}
	for range bundles {
		require.NoError(t, <-done)
	}
	winners := map[[2]any]dedup.Position{}
	for _, b := range bundles {
		for _, claim := range b.Claims {
			if claim.Holder == claim.Position {
				winners[[2]any{b.Generation, claim.Fingerprint}] = claim.Position
			}
		}
	}
	checkHolders(t, winners, bundles)
}

func TestAShardTakesClaimsOnlyBetweenItsSealAndItsDrop(t *testing.T) {
	client, claims, counter := open(t)
	ctx := t.Context()
	added, err := claims.Fill(ctx, []dedup.Won{{Generation: 1, Fingerprints: packed(0, 700)}, {Generation: 1, Fingerprints: packed(600, 1200)}})
	require.NoError(t, err)
	require.Equal(t, map[int64]int64{1: 1200}, added)
	try := func() *dedup.Bundle {
		b := bundle(1, 0, 1199, 1200)
		require.NoError(t, claims.Claim(ctx, []*dedup.Bundle{b}))
		return b
	}
	require.ErrorIs(t, claims.Seal(ctx, map[int64]int64{1: 1201}), dedup.ErrLoadLost)
	require.True(t, try().Refused)

	require.NoError(t, claims.Seal(ctx, added))
	answered := try()
	require.False(t, answered.Refused)
	require.Equal(t, []dedup.Position{dedup.Journaled, 1200}, []dedup.Position{answered.Claims[0].Holder, answered.Claims[1].Holder})

	require.NoError(t, claims.Drop(ctx, slices.Collect(maps.Keys(added))))
	require.True(t, try().Refused)
	require.Empty(t, client.Keys(ctx, "viewcount:"+counter+":*").Val())
}

func TestNoKeyIsLeftWithoutATTL(t *testing.T) {
	client, claims, counter := open(t)
	ctx := t.Context()
	_, err := claims.Fill(ctx, []dedup.Won{{Generation: 1, Fingerprints: packed(0, 1)}})
	require.NoError(t, err)
	require.NoError(t, claims.Seal(ctx, map[int64]int64{2: 0}))
	refused := bundle(3, 0, rand.Perm(300)...)
	require.NoError(t, claims.Claim(ctx, []*dedup.Bundle{refused}))
	require.True(t, refused.Refused)
	keys := client.Keys(ctx, "viewcount:"+counter+":*").Val()
	require.GreaterOrEqual(t, len(keys), 2)
	for _, key := range keys {
		require.InDelta(t, dedup.IdleTTL.Seconds(), client.TTL(ctx, key).Val().Seconds(), 60, key)
	}
}
