package netsim

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"time"
)

const (
	sampleHold   = 60 * time.Millisecond // how long each recorded round trip lasts
	maxSamples   = 10 << 20              // a week
	maxRoundTrip = time.Hour
)

// Delays are recorded round trips, from a file with one on each line, in
// milliseconds. A link holds each for 60 ms, gives each direction half of it,
// and starts over after the last. Its seed chooses where it begins.
// [ParseProfile] loads Delays. They never change, so links may share them.
type Delays struct {
	path       string
	roundTrips []time.Duration
}

func loadDelays(path string) (*Delays, error) {
	if path == "" {
		return nil, errors.New("give the path of a file with one round trip on each line, in milliseconds")
	}
	roundTrips, err := parseFile(path, parseRoundTrips)
	if err != nil {
		return nil, err
	}
	return &Delays{path: path, roundTrips: roundTrips}, nil
}

func parseRoundTrips(r io.Reader) ([]time.Duration, error) {
	var roundTrips []time.Duration
	err := eachLine(r, func(line string) error {
		ms, err := strconv.ParseFloat(line, 64)
		switch {
		case err != nil || math.IsNaN(ms):
			return fmt.Errorf("%.40q is not a round trip in milliseconds, such as 48 or 48.5; start a comment with #", line)
		case ms < 0 || ms > float64(maxRoundTrip.Milliseconds()):
			return fmt.Errorf("%.40s ms is not a round trip from 0 to an hour", line)
		case len(roundTrips) == maxSamples:
			return fmt.Errorf("more than %d round trips; shorten the file", maxSamples)
		}
		roundTrips = append(roundTrips, time.Duration(math.Round(ms*float64(time.Millisecond))))
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(roundTrips) == 0 {
		return nil, errors.New("the file has no round trips; write one on each line, in milliseconds")
	}
	return roundTrips, nil
}

// oneWay returns the delay at t of either direction of a seed's link.
func (d *Delays) oneWay(t time.Duration, seed uint64) time.Duration {
	n := uint64(len(d.roundTrips))
	return d.roundTrips[(mix(seed)%n+uint64(t/sampleHold))%n] / 2
}
