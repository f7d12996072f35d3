// Package lockstep runs a deterministic game on every player's machine from
// everybody's inputs, with prediction and rollback.
//
// A game implements [Game]. Each participant makes a [Session] on a
// [Transport], usually a relay.Client, and calls [Session.Update] once for
// each drawn frame. On the other side, usually in the relay, a [Sequencer]
// decides what each tick's inputs were. It does not need the game's code.
//
// Every participant sees the same confirmed frames, and a late or silent
// player holds up nobody else. The package does no I/O, starts no goroutines
// and takes the time as an argument, so a match can run on a virtual clock.
//
// The guide is docs/lockstep.md; the wire format is docs/lockstep-protocol.md.
package lockstep
