//go:build full

package dedup_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// This needs a real server: miniredis does not abort a MULTI on an unknown command.
func TestAServerWithoutHSETEXIsAskedForItOnlyOnce(t *testing.T) {
	sets := &bulkSets{unknown: true}
	claimAtRandom(t, sets)
	require.Positive(t, sets.sent)
	require.LessOrEqual(t, sets.sent, 3, "the commands of one bundle")
}
