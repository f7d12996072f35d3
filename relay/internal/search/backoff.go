package search

import (
	"crypto/sha256"
	"math/rand/v2"
	"time"
)

// A rebuilt room waits 1.5 s for its players, so each of them must try every relay
// within that span, however long it has been searching.
const (
	retryAfterFailure = 250 * time.Millisecond
	retryAfterRefusal = 400 * time.Millisecond // refusals count against the limit on logins
	longestRetry      = time.Second
	// firstRetryAfterMove is for a room whose relay has let it go in good order. Its
	// next owner is a moment away.
	firstRetryAfterMove = 30 * time.Millisecond
	// longestInQueue keeps a crowd that waits for a full relay from adding to its load.
	longestInQueue = 5 * time.Second
)

// A backoff spaces the logins to one relay of a client that is resuming or queued.
type backoff struct{ random *rand.Rand }

// newBackoff draws its jitter from the client's own secret, so that a simulation
// repeats and no two clients keep in step.
func newBackoff(client string) *backoff {
	return &backoff{rand.New(rand.NewChaCha8(sha256.Sum256([]byte(client))))}
}

// wait returns the pause after a login that failed or was refused, in a round that has
// lasted so long. A failure costs the relay nothing, so only refusals slow down.
func (b *backoff) wait(lasted time.Duration, refused, moved bool) time.Duration {
	wait := retryAfterFailure
	if refused {
		wait = min(max(lasted/4, retryAfterRefusal), longestRetry)
	}
	if moved {
		wait = min(wait, max(lasted/2, firstRetryAfterMove))
	}
	return b.jitter(wait)
}

// waitInQueue returns the pause after quick match was put off, in a round that has
// lasted so long.
func (b *backoff) waitInQueue(lasted time.Duration) time.Duration {
	return b.jitter(min(max(lasted/2, retryAfterRefusal), longestInQueue))
}

func (b *backoff) jitter(wait time.Duration) time.Duration {
	return wait*3/4 + time.Duration(b.random.Int64N(int64(wait/2)))
}
