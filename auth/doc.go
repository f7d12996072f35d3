// Package auth decides who may affect a connection.
//
// A login yields a random [Secret]. Each end feeds it to a [Keyring], which
// derives a key for each direction, seals and opens packets, rejects replays,
// and forgets the keys when their life is over. Join tokens and seat tickets
// say who may log in at all.
//
// The package does no I/O and starts no goroutines: time and randomness are
// arguments.
package auth
