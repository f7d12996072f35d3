// Package relay hosts lockstep matches and connects players to them.
//
// A player calls [Join] with an invite URL and a room's name, and gives the
// [Client] to lockstep.NewSession. A [Server], started by [Listen], keeps many
// rooms on one port. It decides who sits where and what each tick's inputs
// were, and needs none of the game's code.
//
// For a game's menu, [JoinOptions].Mode offers quick match and room codes. [List]
// returns the public rooms, and [Nearest] picks the nearest of several relays.
// [Explain] turns an error into a sentence for the player.
//
// A match survives its relay. Each player holds a signed ticket for their seat,
// and a Client that loses its relay keeps looking for the room: on the same
// relay after a restart, or on any other that shares its store. The room is
// then rebuilt from what the players hold.
package relay
