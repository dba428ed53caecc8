//go:build linux

package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func took(name string, seconds ...int) standing {
	s := standing{name: name}
	for _, n := range seconds {
		s.results = append(s.results, result{events: 12_000, elapsed: time.Duration(n) * time.Second})
	}
	return s
}

func TestRatiosArePairedByRun(t *testing.T) {
	ours, theirs := took("viewcount", 1, 2, 6), took("flink", 3, 8, 6)
	require.InDelta(t, 6000, ours.median(result.rate), 0)
	require.InDelta(t, 3, ours.ratio(theirs, result.rate), 0)
	require.InDelta(t, 9000, took("even", 1, 2).median(result.rate), 0)
}

func TestBarsAreAsLongAsTheirRates(t *testing.T) {
	var bars chart
	bars.add(headline, []standing{took("viewcount", 1), took("flink", 4)})
	path := filepath.Join(t.TempDir(), "chart.svg")
	require.NoError(t, bars.save(path))
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	var svg struct {
		Labels []string `xml:"g>text"`
		Bars   []struct {
			Width int `xml:"width,attr"`
		} `xml:"g>rect"`
	}
	require.NoError(t, xml.Unmarshal(text, &svg))
	require.Equal(t, []string{"viewcount", "12,000", "flink", "3,000"}, svg.Labels)
	require.Equal(t, svg.Bars[0].Width, 4*svg.Bars[1].Width)
}
