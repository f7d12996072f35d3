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
	return report.Style{Variant: max(slices.Index(slices.Concat(Peers, Unreliable), n), 0)}
}

// Label names the transport where Stepwire's must be told from the peers.
func (n Name) Label() string {
	if slices.Contains(Ours, n) {
		return "stepwire " + string(n)
	}
	return string(n)
}
