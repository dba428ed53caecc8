package web

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/query/querytest"
	"github.com/viewcount/viewcount/internal/rules"
	"github.com/viewcount/viewcount/internal/testenv"
)

func TestMain(m *testing.M) {
	openapi3filter.RegisterBodyDecoder("image/svg+xml", openapi3filter.PlainBodyDecoder)
	testenv.Main(m)
}

var count = querytest.Count

var specification = sync.OnceValues(func() (*openapi3.T, error) { return openapi3.NewLoader().LoadFromData(openAPI) })

// site is a running server with its counter and topic.
type site struct {
	*Server
	t       *testing.T
	counter *querytest.Counter
	kafka   connect.Kafka
	stop    func()
}

func newSite(t *testing.T, settings Settings) *site {
	return newSiteUnder(t, settings, rules.Default())
}

func newSiteUnder(t *testing.T, settings Settings, under rules.Rules) *site {
	kafka := testenv.Kafka(t, 2)
	counter := querytest.New(t, testenv.Postgres(t), kafka.Topic, under)
	s := serve(t, settings, counter.Postgres, connect.Kafka{Brokers: kafka.Brokers})
	s.counter, s.kafka = counter, kafka
	return s
}

func serve(t *testing.T, settings Settings, postgres connect.Postgres, kafka connect.Kafka) *site {
	settings.Listen = "127.0.0.1:0"
	ctx, cancel := context.WithCancel(t.Context())
	server, err := Open(ctx, settings, postgres, kafka)
	require.NoError(t, err)
	served := make(chan error)
	go func() { served <- server.Serve(ctx) }()
	stop := sync.OnceFunc(func() {
		http.DefaultClient.CloseIdleConnections()
		cancel()
		assert.NoError(t, <-served)
	})
	t.Cleanup(stop)
	return &site{Server: server, t: t, kafka: kafka, stop: stop}
}

type reply struct {
	status int
	header http.Header
	body   string
}

func (s *site) get(path string, headers ...string) reply {
	return s.call(http.MethodGet, path, "", headers...)
}

func (s *site) post(body string, headers ...string) reply {
	return s.call(http.MethodPost, "/v1/views", body, headers...)
}

// call makes a request, and checks the answer against the OpenAPI document. A header is "Name: value".
func (s *site) call(method, path, body string, headers ...string) reply {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL()+path, strings.NewReader(body))
	require.NoError(s.t, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	answer, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	require.NoError(s.t, response.Body.Close())
	s.checkAgainstSpecification(request, response, answer)
	return reply{response.StatusCode, response.Header, string(answer)}
}

func (s *site) checkAgainstSpecification(request *http.Request, response *http.Response, body []byte) {
	document, err := specification()
	require.NoError(s.t, err)
	path := document.Paths.Value(request.URL.Path)
	if path == nil || path.GetOperation(request.Method) == nil {
		return
	}
	route := &routers.Route{Spec: document, PathItem: path, Method: request.Method, Operation: path.GetOperation(request.Method)}
	assert.NoError(s.t, openapi3filter.ValidateResponse(s.t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: route},
		Status:                 response.StatusCode,
		Header:                 response.Header,
		Body:                   io.NopCloser(bytes.NewReader(body)),
		Options:                &openapi3filter.Options{IncludeResponseStatus: true},
	}))
}

// refused checks an error's status and the words of its cause.
func (s *site) refused(got reply, status int, cause string) {
	s.t.Helper()
	var f failure
	require.NoError(s.t, json.Unmarshal([]byte(got.body), &f), got.body)
	assert.Equal(s.t, status, got.status, got.body)
	assert.Contains(s.t, f.Message, cause)
}

// await repeats a read until its answer holds the text.
func (s *site) await(path, text string) {
	s.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		got := s.get(path)
		if strings.Contains(got.body, text) || time.Now().After(deadline) {
			require.Contains(s.t, got.body, text)
			return
		}
	}
}

// published returns all that the topic holds now.
func (s *site) published() (values []string) {
	client, err := s.kafka.Open(s.t.Context(), kgo.ConsumeTopics(s.kafka.Topic))
	require.NoError(s.t, err)
	defer client.Close()
	ends, err := kadm.NewClient(client).ListEndOffsets(s.t.Context(), s.kafka.Topic)
	require.NoError(s.t, err)
	total := 0
	ends.Each(func(end kadm.ListedOffset) { total += int(end.Offset) })
	for len(values) < total {
		fetches := client.PollFetches(s.t.Context())
		require.NoError(s.t, fetches.Err())
		fetches.EachRecord(func(record *kgo.Record) { values = append(values, string(record.Value)) })
	}
	return values
}
