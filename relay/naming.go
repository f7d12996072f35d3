package relay

import (
	"context"

	"github.com/stepwire/stepwire/relay/internal/names"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/internal/seating"
)

// spelling returns the name under which the room that a player typed is open, or
// else the one under which to open it.
func (s *Server) spelling(ctx context.Context, typed string) (string, error) {
	spellings := names.Spellings(typed)
	if len(spellings) == 1 {
		return typed, nil
	}
	for _, name := range spellings {
		if s.rooms.get(name) != nil {
			return name, nil
		}
	}
	for _, name := range spellings {
		if found, err := s.cluster.hasRoom(ctx, name); found || err != nil {
			return name, err
		}
	}
	if clean := names.Clean(typed); len(clean) <= proto.MaxName { // a few letters grow when composed
		return clean, nil
	}
	return typed, nil
}

// hasRoom reports whether the store knows of an open room by this very name. A relay
// without a store knows of none.
func (c *cluster) hasRoom(ctx context.Context, name string) (bool, error) {
	if c == nil {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	record, err := c.store.Lookup(ctx, name)
	if err != nil {
		c.complain(err)
		return false, refuseStoreDown()
	}
	head, _ := proto.ParseHead(record.Head) // one of a later version is refused when it is claimed
	return record.TTL > 0 || c.server.planner.Awaited(c.server.listener.Now(), head), nil
}

// openUnderCode opens a room for the applicant under a fresh code. In the rare case
// that another relay has the code, the client is sent there, and is drawn another.
func (s *Server) openUnderCode(ctx context.Context, a *seating.Applicant) (*room, error) {
	for {
		a.Hello.Room = names.NewCode(s.random())
		r, err := s.roomFor(ctx, a)
		if err != nil || r.opener == a.Hello.Client {
			return r, err
		}
	}
}
