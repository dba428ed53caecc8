package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/testenv"
	"github.com/viewcount/viewcount/internal/web"
)

// readOnly makes a role that may only read the tables that the schema has now.
func readOnly(t *testing.T, postgres connect.Postgres) connect.Postgres {
	admin, err := connect.Postgres{URL: testenv.PostgresAdmin(t)}.Open(t.Context(), 1)
	require.NoError(t, err)
	defer admin.Close()
	require.Eventually(t, func() bool {
		_, err := admin.Exec(t.Context(), fmt.Sprintf(`CREATE ROLE %[1]s LOGIN PASSWORD 'secret';
			GRANT USAGE ON SCHEMA %[1]s TO %[1]s; GRANT SELECT ON ALL TABLES IN SCHEMA %[1]s TO %[1]s`, postgres.Schema))
		return err == nil
	}, time.Minute, 50*time.Millisecond)
	address, err := url.Parse(postgres.URL)
	require.NoError(t, err)
	address.User = url.UserPassword(postgres.Schema, "secret")
	return connect.Postgres{URL: address.String(), Schema: postgres.Schema}
}

func serveUntilTheEnd(t *testing.T, postgres connect.Postgres, kafka connect.Kafka) (call func(method, path, body string) string) {
	server, err := web.Open(t.Context(), web.Settings{Listen: "127.0.0.1:0"}, postgres, kafka)
	require.NoError(t, err)
	served := make(chan error)
	go func() { served <- server.Serve(t.Context()) }()
	t.Cleanup(func() { assert.NoError(t, <-served) })
	return func(method, path, body string) string {
		request, err := http.NewRequestWithContext(context.Background(), method, server.URL()+path, strings.NewReader(body))
		require.NoError(t, err)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return string(answer)
	}
}

func TestServeFollowsAWorkerAndEveryCorrectionWithAReadOnlyRole(t *testing.T) {
	postgres, kafka, redis := testenv.Postgres(t), testenv.Kafka(t, 2), testenv.Redis(t)
	viewcount := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), testenv.Binary(t), args...)
		cmd.Env = []string{"VIEWCOUNT_POSTGRES=" + postgres.URL, "VIEWCOUNT_SCHEMA=" + postgres.Schema,
			"VIEWCOUNT_BROKERS=" + kafka.Brokers[0], "VIEWCOUNT_TOPIC=" + kafka.Topic, "VIEWCOUNT_REDIS=" + redis.URL}
		return cmd
	}
	worker := viewcount("run")
	require.NoError(t, worker.Start())
	t.Cleanup(func() { _ = worker.Wait() })
	call := serveUntilTheEnd(t, readOnly(t, postgres), kafka)

	at := time.Now().Add(-3 * time.Hour).Unix()
	call(http.MethodPost, "/v1/views", fmt.Sprintf(`{"item":"a","viewer":1,"time":%[1]d} {"item":"a","viewer":1,"time":%[1]d}
		{"item":"spam"} {"item":"spam"} {"item":"spam"}`, at))
	const counted = `{"kind":"page","item":"spam","views":3,"hits":3},{"kind":"page","item":"a","views":1,"hits":2}`
	require.Eventually(t, func() bool { return strings.Contains(call(http.MethodGet, "/v1/top?since=24h", ""), counted) },
		time.Minute, 100*time.Millisecond)

	totals := filepath.Join(t.TempDir(), "totals.csv")
	require.NoError(t, os.WriteFile(totals, []byte("kind,item,views\npage,a,500\n"), 0o600))
	for i, c := range []struct{ command, ever, today string }{
		{"erase spam", `"views":1,"hits":2`, `"views":1,"hits":2`},
		{"import " + totals, `"views":501,"hits":502`, `"views":1,"hits":2`},
		{"rebuild --window off --timezone Asia/Kolkata", `"views":502,"hits":502`, `"views":2,"hits":2`},
	} {
		output, err := viewcount(append(strings.Fields(c.command), "--yes")...).CombinedOutput()
		require.NoError(t, err, string(output))
		// No cache holds these requests, so each must be right at once.
		for path, want := range map[string]string{"/v1/top?": c.ever, "/v1/top?since=24h&": c.today} {
			assert.Contains(t, call(http.MethodGet, fmt.Sprint(path, "limit=", 20+i), ""), `[{"kind":"page","item":"a",`+want+`}]`, c.command)
		}
	}
	assert.Contains(t, call(http.MethodGet, "/v1/history?item=a", ""), `T00:00:00+05:30","views":2,"hits":2}`)
	assert.Contains(t, call(http.MethodGet, "/v1/status", ""), `"action":"rebuild"`)
}
