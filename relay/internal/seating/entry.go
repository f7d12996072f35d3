package seating

import "github.com/stepwire/stepwire/relay/internal/proto"

// checkEntry refuses a newcomer who did not mean this room, or may not know of it.
func (r Room) checkEntry(a *Applicant) error {
	h := &a.Hello
	named := !h.Resuming && !a.Unnamed
	openToGrants := r.Settings.Coded || r.Settings.Listed || r.Settings.Quick && !named
	switch {
	case named && h.Mode == proto.Create && h.Client != r.Opener:
		return proto.Refuse(proto.ErrRoomExists, "there is a room %q already", r.Name)
	case a.comesByGrant() && !openToGrants:
		return NoRoom(r.Name) // a backend's own rooms are for their own tokens
	}
	return nil
}

// NoRoom refuses a login that only joins, for a room that it cannot find.
func NoRoom(name string) error { return proto.Refuse(proto.ErrNoRoom, "there is no room %q", name) }
