// Package report presents what the benchmarks measured: as text, as JSON, and as one HTML page with
// charts. Each benchmark describes itself in a [Section], and a [Report] holds a run's sections.
package report

import (
	"encoding/json"
	"fmt"
	"time"
)

// A Report is everything that one run of the command found. Its JSON form is the command's.
type Report struct {
	Command  string
	Started  time.Time
	Seed     uint64
	Machine  Machine
	Sections []Section
}

// A Section is one benchmark's part of a report.
type Section struct {
	Title    string
	Method   string // what was measured and how, in a few sentences
	Tables   []Table
	Goals    []Goal
	Warnings []string // reasons to distrust a figure
	Results  []Result
}

// A Table is a heading, rows of figures, and perhaps charts of the same.
type Table struct {
	Title    string
	Columns  []string
	Rows     [][]string // the first cell names the row
	Charts   []Chart
	Markdown bool // as text, it can be pasted into a page
}

// A Result is one measurement, which encoding/json must be able to encode as an object.
type Result interface {
	// Benchmark names the sub-command that measured it.
	Benchmark() string
}

// Results converts a benchmark's own list for [Section.Results].
func Results[R Result](results []R) []Result {
	list := make([]Result, len(results))
	for i, r := range results {
		list[i] = r
	}
	return list
}

// MarshalJSON lists the results, goals and warnings of all sections together.
func (r Report) MarshalJSON() ([]byte, error) {
	flat := struct {
		Command  string            `json:"command"`
		Started  time.Time         `json:"started"`
		Seed     uint64            `json:"seed"`
		Machine  Machine           `json:"machine"`
		Results  []json.RawMessage `json:"results"`
		Goals    []Goal            `json:"goals"`
		Warnings []string          `json:"warnings"`
	}{r.Command, r.Started, r.Seed, r.Machine, []json.RawMessage{}, []Goal{}, []string{}}
	for _, s := range r.Sections {
		for _, result := range s.Results {
			fields, err := json.Marshal(result)
			if err != nil {
				return nil, err
			}
			flat.Results = append(flat.Results, fmt.Appendf(nil, `{"benchmark":%q,%s`, result.Benchmark(), fields[1:]))
		}
		flat.Goals = append(flat.Goals, s.Goals...)
		flat.Warnings = append(flat.Warnings, s.Warnings...)
	}
	return json.Marshal(flat)
}

// Count writes a number with its noun, which must form its plural with an s.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// GroupBy splits items into runs that share a key, keeping their order.
func GroupBy[T any](items []T, key func(T) string) [][]T {
	var groups [][]T
	index := map[string]int{}
	for _, item := range items {
		i, seen := index[key(item)]
		if !seen {
			i, index[key(item)] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}
