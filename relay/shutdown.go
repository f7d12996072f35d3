package relay

import (
	"context"
	"maps"
	"slices"
	"time"
)

// drainPoll is how often Shutdown looks whether it may go on.
const drainPoll = 100 * time.Millisecond

// Shutdown stops the relay without ending anybody's match. It opens no more
// rooms, and waits until another relay can take them over, or no match is being
// played, or ctx ends. It then sends the remaining players to look for their
// rooms, which they find on another relay or on this one's successor.
//
// It returns once the hooks have been called and the port is closed. The end of
// ctx is not an error.
func (s *Server) Shutdown(ctx context.Context) error {
	s.draining.Store(true)
	for !s.mayLeave(ctx) && ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(drainPoll):
		}
	}
	return s.finish(func(now time.Time, r *room) { r.surrender(now, "the relay is stopping") })
}

func (s *Server) mayLeave(ctx context.Context) bool {
	if s.stopped.Load() || s.cluster != nil && s.cluster.announce(ctx) == nil && s.cluster.successor() != "" {
		return true
	}
	return s.Stats().Matches == 0
}

// Close ends every room for good, and tells their players [ErrRoomClosed]. It
// returns once the hooks have been called and the port is closed.
func (s *Server) Close() error {
	s.draining.Store(true)
	return s.finish(func(now time.Time, r *room) { r.close(now, ErrRoomClosed, "the relay was closed") })
}

// Abort stops the relay as a crash would, without a word to the players or the
// store. It is for testing what a game does then.
func (s *Server) Abort() {
	s.draining.Store(true)
	s.stopped.Store(true)
	s.listener.Abort()
	s.eachRoom(func(now time.Time, r *room) { r.surrender(now, "the relay was aborted") })
}

// finish stops each room in the given way, and then the relay.
func (s *Server) finish(stop func(time.Time, *room)) error {
	if first := !s.stopped.Swap(true); first && s.cluster != nil {
		s.cluster.leave(stop)
	} else {
		s.eachRoom(stop)
	}
	s.mu.Lock()
	queues := slices.Collect(maps.Keys(s.hooks))
	s.mu.Unlock()
	for _, q := range queues {
		q.drain()
	}
	return s.listener.Close()
}
