// Package lockstep runs a deterministic game on every player's machine from
// everybody's inputs, with prediction and rollback. Every participant sees the
// same confirmed frames, and a late or silent player holds up nobody else.
//
// # Playing
//
// To play a match, a game does four things:
//
//   - It implements [Game], whose Step is given a [Frame] for each tick.
//   - It joins a room under some [Rules], usually with relay.Join.
//   - It calls [NewSession] with a [Config] that reads the controls.
//   - It calls [Session.Update] once for each drawn frame, and gets a [Status].
//
// The rest of the package is optional:
//
//   - Sounds and scores that happen once: [Frame.Emit] and [EventReport].
//   - Ending the match when the game is won: [Frame.End].
//   - Reliable orders, as in a strategy game: [Session.Command].
//   - A lobby, pauses and rematches: [Phase], [Role] and [Setup].
//   - News of snapshots, desyncs and chat: [Notice].
//   - A world too big to copy on each tick: [SlotGame].
//
// # Hosting
//
// On the other side of a Session's [Transport], a [Sequencer] decides what each
// tick's inputs were. It does not need the game's code. Package relay runs one
// for each room, so only a program that does without the relay meets it, or
// [Attachment], [Member], [Link] and [Epoch].
//
// The package does no I/O, starts no goroutines and takes the time as an
// argument, so a match can run on a virtual clock.
//
// The guide is docs/lockstep.md, and docs/glossary.md explains the terms. The wire
// format is in docs/lockstep-protocol.md.
package lockstep
