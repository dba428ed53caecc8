package web

import (
	"maps"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The shapes and statuses of answers are checked by every call of every test.
func TestOpenAPIListsTheRoutesAndTheirParameters(t *testing.T) {
	document, err := specification()
	require.NoError(t, err)
	require.NoError(t, document.Validate(t.Context()))
	routes := new(Server).apiRoutes()
	require.ElementsMatch(t, slices.Collect(maps.Keys(routes)), document.Paths.InMatchingOrder())
	for path, route := range routes {
		operations := document.Paths.Value(path).Operations()
		require.Equal(t, []string{route.method}, slices.Collect(maps.Keys(operations)), path)
		var params []string
		for _, param := range operations[route.method].Parameters {
			params = append(params, param.Value.Name)
		}
		assert.Equal(t, route.params, params, path)
		assert.Equal(t, route.audience >= visitors, operations[route.method].Security != nil, "%s needs no token", path)
	}
}

func TestRouting(t *testing.T) {
	s := newSite(t, Settings{})
	assert.Equal(t, string(openAPI), s.get("/v1/openapi.json").body)
	assert.Contains(t, s.get("/").body, "<title>viewcount</title>")
	assert.Contains(t, s.get("/main.js").header.Get("Content-Type"), "javascript")
	assert.Equal(t, http.StatusOK, s.call(http.MethodHead, "/v1/badge.svg?item=a", "").status)
	s.refused(s.get("/v1/count"), http.StatusNotFound, "/v1/openapi.json")
	s.refused(s.get("/v1/views"), http.StatusMethodNotAllowed, "POST")
	s.refused(s.call(http.MethodDelete, "/v1/counts", ""), http.StatusMethodNotAllowed, "GET")
}
