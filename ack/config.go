package ack

import (
	"errors"
	"fmt"
	"time"
)

const (
	defaultMaxMessage = 16 << 20
	defaultMessages   = 16 << 10
	defaultTTL        = 200 * time.Millisecond

	// largestMessage keeps twice a message's size within a 32-bit int.
	largestMessage = 1<<30 - 1
	// smallMessage is the size up to which credit counts messages, not bytes.
	smallMessage = 1024
)

// Config sets up a Conn. The zero value is a good default.
type Config struct {
	// Local is what this side will receive, and Peer what the other side will.
	// The two ends must agree on both.
	Local, Peer Limits
	Redundancy  Redundancy
	// Backup sends urgent messages in records too while packets go unanswered, on
	// any route that uses datagrams. The two ends must agree on it.
	Backup bool
}

// Limits bound the reliable messages that one side has not yet read. Small and
// large messages have separate allowances, so neither can crowd out the other.
type Limits struct {
	// MaxMessage is the size of the largest reliable message. Zero means 16 MiB,
	// and it is always below 1 GiB.
	MaxMessage int
	// Bytes is the total size of messages over 1,024 bytes. Zero means twice
	// MaxMessage, and it is never less than MaxMessage.
	Bytes int
	// Messages is the number of messages of up to 1,024 bytes. Zero means 16,384.
	Messages int
}

// WithDefaults returns the limits that a Conn given l enforces.
func (l Limits) WithDefaults() Limits {
	if l.MaxMessage <= 0 {
		l.MaxMessage = defaultMaxMessage
	}
	l.MaxMessage = min(l.MaxMessage, largestMessage)
	if l.Bytes <= 0 {
		l.Bytes = 2 * l.MaxMessage
	}
	l.Bytes = max(l.Bytes, l.MaxMessage)
	if l.Messages <= 0 {
		l.Messages = defaultMessages
	}
	return l
}

// RedundancyMode says how the numbers in a [Redundancy] apply.
type RedundancyMode uint8

const (
	// Adaptive follows the path's loss and queue, and ignores the numbers.
	Adaptive RedundancyMode = iota
	// Capped adapts, but never exceeds the numbers.
	Capped
	// Fixed uses the numbers whatever the loss and queue, while acks arrive.
	Fixed
)

// Redundancy controls the copies sent ahead of any known loss. The zero value
// adapts to the path, and Redundancy{Mode: Fixed} sends none.
type Redundancy struct {
	Mode RedundancyMode
	// Repeats is how many later packets carry an unacked small message again:
	// at most 15. Echoes count among them, and always carry the latest flush.
	Repeats int
	// Echoes is how many extra packets follow each flush: at most 3.
	Echoes int
}

// Validate reports numbers that a Conn would cut short or ignore.
func (r Redundancy) Validate() error {
	switch {
	case r.Mode > Fixed:
		return fmt.Errorf("Redundancy.Mode is %d; use Adaptive, Capped or Fixed", r.Mode)
	case r.Mode == Adaptive && r != Redundancy{}:
		return errors.New("Redundancy.Mode is Adaptive, which ignores Repeats and Echoes; use Capped or Fixed")
	case r.Repeats < 0 || r.Repeats > maxRepeats:
		return fmt.Errorf("Redundancy.Repeats is %d; it must be from 0 to %d", r.Repeats, maxRepeats)
	case r.Echoes < 0 || r.Echoes > len(echoDelays):
		return fmt.Errorf("Redundancy.Echoes is %d; it must be from 0 to %d", r.Echoes, len(echoDelays))
	}
	return nil
}
