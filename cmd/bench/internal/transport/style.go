package transport

import (
	"slices"

	"github.com/stepwire/stepwire/cmd/bench/internal/report"
)

// Style returns how the transport is drawn in every chart.
func (n Name) Style() report.Style {
	if i := slices.Index(Ours, n); i >= 0 {
		return report.Style{Ours: true, Variant: i}
	}
	if n.Fixed() {
		return report.Style{Ours: true, Variant: len(Ours)}
	}
	others := slices.Concat(Peers, Unreliable, Strongest)
	if i := slices.Index(others, n); i >= 0 {
		return report.Style{Variant: i}
	}
	return report.Style{Variant: len(others)}
}

// Label names the transport where Stepwire's must be told from its rivals.
func (n Name) Label() string {
	if slices.Contains(Ours, n) || n.Fixed() {
		return "stepwire " + string(n)
	}
	return string(n)
}
