//go:build full

package localstack

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFetchedPostgresRuns(t *testing.T) {
	user, err := unprivilegedUser()
	require.NoError(t, err)
	cache, err := postgresCache(user)
	require.NoError(t, err)
	programs, err := fetchPostgres(t.Context(), cache, fetchable[fetchedPostgres])
	require.NoError(t, err)
	t.Setenv("PATH", programs)

	server, err := StartPostgres(t.Context(), Config{Dir: t.TempDir()})
	require.NoError(t, err)
	defer server.Stop()
	assert.Equal(t, programs, server.Programs)
}
