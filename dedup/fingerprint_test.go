package dedup_test

import (
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/viewcount/viewcount/dedup"
)

var key = dedup.Key{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}

// Journals store fingerprints. If these changed, every view in an open window would count again.
func TestFingerprintsNeverChange(t *testing.T) {
	hasher := dedup.NewHasher(key)
	plain := hasher.Sum(1_767_268_800, 0, []byte("post"), []byte("42"), []byte("vu7"))
	assert.Equal(t, "906fff7fdefca4b295773770", hex.EncodeToString(plain[:]))
	salted := hasher.Sum(0, 300, []byte("page"), make([]byte, 200), []byte("e1"))
	assert.Equal(t, "26ab047c1420bcbd2eb65e43", hex.EncodeToString(salted[:]))
	assert.Equal(t, []int{0, 36, 144}, []int{plain.Shard(0), plain.Shard(6), plain.Shard(8)})
}

func TestEveryPartOfAViewMakesAnotherFingerprint(t *testing.T) {
	sum := func(key dedup.Key, window, salt int64, kind, item, who string) dedup.Fingerprint {
		return dedup.NewHasher(key).Sum(window, salt, []byte(kind), []byte(item), []byte(who))
	}
	seen := map[dedup.Fingerprint]bool{}
	for i, fingerprint := range []dedup.Fingerprint{
		sum(key, 0, 0, "ab", "cd", "ef"),
		sum(dedup.Key{}, 0, 0, "ab", "cd", "ef"),
		sum(key, 1, 0, "ab", "cd", "ef"),
		sum(key, 0, 1, "ab", "cd", "ef"),
		sum(key, 0, 0, "a", "bcd", "ef"),
		sum(key, 0, 0, "ab", "c", "def"),
		sum(key, 0, 0, "cd", "ab", "ef"),
		sum(key, 0, 0, "ab", "cd", "eg"),
	} {
		assert.False(t, seen[fingerprint], "case %d", i)
		seen[fingerprint] = true
	}
}

func TestPositionsHoldTheLargestPartitionAndOffset(t *testing.T) {
	last := dedup.At(dedup.MaxPartitions-1, 1<<48-1)
	assert.EqualValues(t, dedup.MaxPartitions-1, last.Partition())
	assert.EqualValues(t, 1<<48-1, last.Offset())
	assert.Less(t, last, dedup.Journaled)
	assert.Less(t, dedup.At(0, 1<<48-1), dedup.At(1, 0))
}
