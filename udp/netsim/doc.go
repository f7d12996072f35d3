// Package netsim simulates bad networks, for testing programs that must
// survive them.
//
// A [Profile] describes a link, and there are three ways to apply one:
//
//   - A [Network] holds hosts, NATs, datagram sockets and streams on a virtual
//     [Clock]. It runs on one goroutine, far faster than real time, and one
//     seed always gives one run.
//   - A [Proxy] stands between real loopback sockets, so the program under test
//     needs no change.
//   - A [Link] does no I/O at all. It decides the fate of each packet, for
//     callers that move packets themselves.
//
// Only a Proxy, a Trace and Delays are safe for concurrent use.
package netsim
