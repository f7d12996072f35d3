package catchup

import "time"

const (
	// chaseSpan is how long a Chase watches before it judges.
	chaseSpan = 300 * time.Millisecond
	// roundTime is about what a room needs to agree on a snapshot.
	roundTime = 300 * time.Millisecond
)

type chaseState uint8

const (
	// chaseWaiting has had no backlog of frames to run.
	chaseWaiting chaseState = iota
	// chaseWatching measures how quickly the game gains.
	chaseWatching
	// chaseJumped has asked for its one jump. A second could only follow from a
	// game that is slow to load, and would not help it.
	chaseJumped
)

// A Chase decides whether a Session that is joining gets to the present sooner by
// running the frames that it lacks, or by asking for a fresh snapshot. Only the
// running shows what the game's steps cost. The zero value is ready.
type Chase struct {
	state  chaseState
	since  time.Duration
	behind time.Duration // at that time

	download time.Duration // that the last snapshot took
}

// Loaded notes that the game has moved to a snapshot, which took that long to arrive.
func (c *Chase) Loaded(download time.Duration) {
	c.download = download
	if c.state == chaseWatching {
		c.state = chaseWaiting
	}
}

// JumpIsQuicker notes how far the game is behind, and whether it has frames to run.
// It reports true at most once. A game that does not gain at all is not its concern.
func (c *Chase) JumpIsQuicker(now, behind time.Duration, backlog bool) bool {
	if c.state == chaseWaiting && backlog {
		c.state = chaseWatching
		c.since = now
		c.behind = behind
	}
	span := now - c.since
	if c.state != chaseWatching || span < chaseSpan || behind >= c.behind {
		return false
	}
	// A fresh snapshot travels up and then down, and is that old when it arrives.
	fetch := (roundTime + 2*c.download).Seconds()
	gain := (c.behind - behind).Seconds() / span.Seconds()
	if fetch+fetch/gain >= behind.Seconds()/gain {
		return false
	}
	c.state = chaseJumped
	return true
}
