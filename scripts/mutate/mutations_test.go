package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// Trying them takes minutes. This keeps the table from going stale in between.
func TestEveryMutationStillApplies(t *testing.T) {
	for _, m := range mutations {
		_, err := m.apply("../..")
		assert.NoError(t, err, m.name)
	}
}
