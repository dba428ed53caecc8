//go:build linux

package main

import (
	"bytes"
	_ "embed"
	"html/template"
	"os"

	"github.com/dustin/go-humanize"
)

//go:embed chart.svg.tmpl
var chartTemplate string

const (
	lineHeight = 28
	longestBar = 480
	margin     = 12
)

// chart has a group of bars for each workload, each group on its own scale.
type chart struct {
	Titles, Bars []chartLine
	Height       int
}

type chartLine struct {
	Y, Width     int
	Name, Figure string
	Ours         bool
}

func (c *chart) add(w workload, standings []standing) {
	top, fastest := max(c.Height, margin), 0.0
	c.Titles = append(c.Titles, chartLine{Y: top, Name: "Events a second: " + w.name})
	for _, s := range standings {
		fastest = max(fastest, s.median(result.rate))
	}
	for i, s := range standings {
		rate := s.median(result.rate)
		c.Bars = append(c.Bars, chartLine{
			Y: top + (i+1)*lineHeight, Width: max(int(rate/fastest*longestBar), 1),
			Name: s.name, Figure: humanize.Comma(int64(rate)), Ours: s.name == viewcount.name,
		})
	}
	c.Height = top + (len(standings)+1)*lineHeight + margin
}

func (c *chart) save(path string) error {
	var svg bytes.Buffer
	if err := template.Must(template.New("chart").Parse(chartTemplate)).Execute(&svg, c); err != nil {
		return err
	}
	return os.WriteFile(path, svg.Bytes(), 0o644)
}
