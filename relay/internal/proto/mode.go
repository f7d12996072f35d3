package proto

import (
	"errors"
	"fmt"
	"slices"
)

// A Mode is how a login chooses its room. Each but the first is also a feature.
type Mode string

// The modes, which package relay explains.
const (
	JoinOrCreate Mode = ""
	JoinOnly     Mode = "join-only"
	Create       Mode = "create"
	QuickMatch   Mode = "quick-match"
)

const (
	featureLists  = "lists"
	featurePolicy = "policy"
)

// features are what a hello may need of this relay.
var features = []string{string(JoinOnly), string(Create), string(QuickMatch), featureLists, featurePolicy}

// Features returns what the hello depends on, for its Needs. A relay of the first
// release would skip the fields that it does not know, and do something else.
func (h *Hello) Features() (needs []string) {
	if h.Mode != JoinOrCreate {
		needs = append(needs, string(h.Mode))
	}
	if h.Settings.Listed || h.List != nil {
		needs = append(needs, featureLists)
	}
	if h.Settings.Policy != (Policy{}) {
		needs = append(needs, featurePolicy)
	}
	return needs
}

// lacking returns the features that the hello needs and this relay does not have.
func (h *Hello) lacking() []string {
	return slices.DeleteFunc(slices.Clone(h.Needs), func(f string) bool { return slices.Contains(features, f) })
}

// Unnamed reports whether the hello leaves it to the relay to choose or name the room.
func (h *Hello) Unnamed() bool { return h.Room == "" && (h.Mode == QuickMatch || h.Mode == Create) }

func (h *Hello) validateMode() error {
	switch {
	case !slices.Contains([]Mode{JoinOrCreate, JoinOnly, Create, QuickMatch}, h.Mode):
		return fmt.Errorf("there is no mode %.32q", h.Mode)
	case h.Resuming && h.Unnamed():
		return errors.New("a login that resumes must name its room")
	case h.Mode != QuickMatch || h.Resuming:
		return nil
	case h.Room != "":
		return fmt.Errorf("quick match chooses the room, so it cannot be given the name %q", h.Room)
	case h.Spectate:
		return errors.New("quick match is for players: a spectator must name a room")
	case len(h.Seats) > 0:
		return fmt.Errorf("quick match takes any free seats, so it cannot ask for the seats %v", h.Seats)
	}
	return nil
}
