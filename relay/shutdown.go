package relay

import (
	"context"
	"sync/atomic"
	"time"
)

const (
	// drainPoll is how often Shutdown looks whether it may go on.
	drainPoll = 100 * time.Millisecond
	// resultsWait outlasts the 5 s for which a Sequencer waits for results. Without
	// a bound, a busy relay that has a successor would always find another match
	// that has just ended.
	resultsWait = 6 * time.Second
	// handOverTime is how long players get to hear that their rooms go on elsewhere.
	// They stand still until the port is free for the next relay, and whatever fails
	// to reach them is made good there.
	handOverTime = 30 * time.Millisecond
)

// A serverLife is where a relay stands. It is safe for concurrent use.
type serverLife struct{ state atomic.Uint32 }

const (
	serverServing  = iota
	serverDraining // it runs its rooms, and opens no more
	serverStopped  // it runs none, and leaves the store alone
)

func (l *serverLife) serving() bool { return l.state.Load() == serverServing }
func (l *serverLife) stopped() bool { return l.state.Load() == serverStopped }

// drain leads from serverServing to serverDraining.
func (l *serverLife) drain() { l.state.CompareAndSwap(serverServing, serverDraining) }

// stop leads to serverStopped, and reports whether this call was the one that did.
func (l *serverLife) stop() bool { return l.state.Swap(serverStopped) != serverStopped }

// Shutdown stops the relay without ending anybody's match. It opens no more
// rooms, and waits until another relay can take them over, or no match is being
// played, or ctx ends. Matches that have just ended then get a few seconds, within
// ctx, for their players' results, and are reported with those that have come.
// Last, it sends the remaining players to look for their rooms, which they find on
// another relay or on this one's successor.
//
// It returns once the hooks have been called and the port is closed. The end of
// ctx is not an error.
func (s *Server) Shutdown(ctx context.Context) error {
	s.life.drain()
	poll(ctx, func() bool { return s.hasSuccessor(ctx) || !s.anyRoom((*room).playing) })
	start := time.Now()
	poll(ctx, func() bool { return !s.anyRoom((*room).awaitsResults) || time.Since(start) >= resultsWait })
	s.finish(func(now time.Time, r *room) { r.shutDown(now) })
	return s.listener.CloseWithin(handOverTime)
}

// poll returns once done is true or ctx has ended.
func poll(ctx context.Context, done func() bool) {
	for ctx.Err() == nil && !done() {
		select {
		case <-ctx.Done():
		case <-time.After(drainPoll):
		}
	}
}

// hasSuccessor takes this relay off the store's list, and reports whether another is on it.
func (s *Server) hasSuccessor(ctx context.Context) bool {
	if s.cluster == nil || s.life.stopped() {
		return false
	}
	return s.cluster.announce(ctx) == nil && s.cluster.successor() != ""
}

// anyRoom reports whether any running room matches.
func (s *Server) anyRoom(match func(*room) bool) (found bool) {
	s.rooms.each(func(_ time.Time, r *room) {
		if r.life.running() && match(r) {
			found = true
		}
	})
	return found
}

// Close ends every room for good, and tells their players [ErrRoomClosed]. It
// returns once the hooks have been called and the port is closed.
func (s *Server) Close() error {
	s.finish(func(now time.Time, r *room) { r.close(now, ErrRoomClosed, "the relay was closed") })
	return s.listener.Close()
}

// Abort stops the relay as a crash would, without a word to the players or the
// store. It is for testing what a game does then.
func (s *Server) Abort() {
	s.life.stop()
	s.listener.Abort()
	s.rooms.each(func(now time.Time, r *room) { r.handOver(now, "the relay was aborted") })
}

// finish stops each room in the given way, and waits for their hooks.
func (s *Server) finish(stop func(time.Time, *room)) {
	first := s.life.stop()
	if first && s.cluster != nil {
		s.cluster.leave(stop)
	} else {
		s.rooms.each(stop)
	}
	s.hooks.Drain()
}
