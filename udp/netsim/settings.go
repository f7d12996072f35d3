package netsim

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// A setting is one key of a profile's text, bound to its field.
type setting struct {
	key   string
	value interface {
		fmt.Stringer
		set(text string) error
	}
}

func (p *Profile) settings() []setting {
	return []setting{
		{"trace", traceValue{&p.Trace}},
		{"delay", (*durationValue)(&p.Delay)},
		{"delays", delaysValue{&p.Delays}},
		{"wander", (*durationValue)(&p.Wander)},
		{"jitter", (*durationValue)(&p.Jitter)},
		{"loss", (*percentValue)(&p.Loss)},
		{"reorder", (*percentValue)(&p.Reorder)},
		{"duplicate", (*percentValue)(&p.Duplicate)},
		{"outage", (*percentValue)(&p.Outage)},
		{"outage-mean", (*durationValue)(&p.OutageMean)},
		{"rate", (*rateValue)(&p.Rate)},
		{"queue", (*durationValue)(&p.Queue)},
	}
}

type durationValue time.Duration

func (v *durationValue) String() string { return time.Duration(*v).String() }

func (v *durationValue) set(text string) error {
	d, err := time.ParseDuration(squeeze(text))
	if err != nil || d < 0 || d > time.Hour {
		return fmt.Errorf("%q is not a time from 0 to 1h with a unit, such as 80ms", text)
	}
	*v = durationValue(d)
	return nil
}

type percentValue float64

func (v *percentValue) String() string {
	// Twelve digits hide the error of scaling, as in 0.07 * 100.
	return strconv.FormatFloat(float64(*v)*100, 'g', 12, 64) + "%"
}

func (v *percentValue) set(text string) error {
	number, hasSign := strings.CutSuffix(squeeze(text), "%")
	f, err := strconv.ParseFloat(number, 64)
	// A bare 0.5 could mean a half or half a percent, so only 0 may omit the sign.
	if err != nil || math.IsNaN(f) || f < 0 || f > 100 || !hasSign && f != 0 {
		return fmt.Errorf("%q is not a percentage from 0%% to 100%%, such as 3%%", text)
	}
	*v = percentValue(math.Abs(f) / 100)
	return nil
}

type rateValue int64

var rateUnits = []struct {
	suffix string
	bits   rateValue
}{{"gbit", 1e9}, {"mbit", 1e6}, {"kbit", 1e3}, {"bit", 1}}

func (v *rateValue) String() string {
	for _, u := range rateUnits {
		if *v != 0 && *v%u.bits == 0 {
			return fmt.Sprintf("%d%s", int64(*v/u.bits), u.suffix)
		}
	}
	return "0"
}

func (v *rateValue) set(text string) error {
	s := strings.TrimSuffix(squeeze(text), "/s")
	if s == "0" {
		*v = 0
		return nil
	}
	for _, u := range rateUnits {
		number, ok := strings.CutSuffix(s, u.suffix)
		f, err := strconv.ParseFloat(number, 64)
		if bits := math.Round(f * float64(u.bits)); ok && err == nil && bits >= 1 && bits <= 1e12 {
			*v = rateValue(bits)
			return nil
		}
	}
	return fmt.Errorf("%q is not a rate from 1bit to 1000gbit, such as 80kbit or 1.5mbit", text)
}

type traceValue struct{ trace **Trace }

func (v traceValue) String() string {
	if *v.trace == nil {
		return ""
	}
	return (*v.trace).prefix
}

func (v traceValue) set(prefix string) (err error) {
	*v.trace, err = loadTrace(prefix)
	return err
}

type delaysValue struct{ delays **Delays }

func (v delaysValue) String() string {
	if *v.delays == nil {
		return ""
	}
	return (*v.delays).path
}

func (v delaysValue) set(path string) (err error) {
	*v.delays, err = loadDelays(path)
	return err
}

// squeeze lets "80 MS" stand for "80ms".
func squeeze(s string) string { return strings.ToLower(strings.Join(strings.Fields(s), "")) }
