package report

import (
	"fmt"
	"math"
	"strconv"
)

// A Goal is a figure that Stepwire sets itself, and how this run compares with it. Only JSON shows goals.
type Goal struct {
	Where   string   `json:"where"`
	What    string   `json:"what"`
	Figures string   `json:"figures,omitempty"` // what Value was worked out from
	Among   []string `json:"among,omitempty"`   // those whose best it was compared with
	Value   float64  `json:"value"`
	Limit   float64  `json:"limit"`
	Strict  bool     `json:"strict"` // Value must be below Limit, not merely at most Limit
	Met     bool     `json:"met"`
}

// AtMost returns a goal that is met if value does not exceed limit.
func AtMost(where, what string, value, limit float64) Goal {
	return Goal{Where: where, What: what, Value: value, Limit: limit, Met: value <= limit}
}

// Ratio returns a goal that is met if ours is at most limit times the figure of the one named.
func Ratio(where, what string, ours, theirs float64, named string, limit float64) Goal {
	// JSON has no infinity, and a figure of theirs that is zero or less cannot be beaten.
	ratio := math.MaxFloat64
	if theirs > 0 {
		ratio = min(ratio, ours/theirs)
	}
	g := AtMost(where, what, ratio, limit)
	g.Figures = fmt.Sprintf("%s / %s (%s)", Figure(ours), Figure(theirs), named)
	return g
}

// Strictly makes g a goal that the limit itself does not meet.
func (g Goal) Strictly() Goal {
	g.Strict, g.Met = true, g.Value < g.Limit
	return g
}

// Figure writes x to about three significant digits, and never rounds its whole part.
func Figure(x float64) string {
	decimals := 0
	switch size := math.Abs(x); {
	case size == math.MaxFloat64:
		return "∞"
	case size == 0:
	case size < 1:
		decimals = 3
	case size < 10:
		decimals = 2
	case size < 100:
		decimals = 1
	}
	return strconv.FormatFloat(x, 'f', decimals, 64)
}
