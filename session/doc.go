// Package session is a secure, low-latency transport for messages. It needs no
// other part of Stepwire.
//
// A server calls [Listen], and gives its [URL] to clients, which call [Dial].
// Both get a [Conn], on which they send reliable and unreliable messages.
// Reliable ones are unordered unless their channel says otherwise, so a lost
// message never delays another.
//
// A client logs in over a TLS WebSocket, the control channel. Messages flow
// there at once, and move to UDP when a probe has crossed both ways. From then
// on the connection follows the client to new addresses, falls back and returns,
// renews its keys, and resumes after an outage, all without the application.
//
// A busy server puts its connections in a [Group], whose [Handler] sees each as
// a [Peer] and runs on the goroutine that read the packet.
//
// Those names and their options are all that most programs need. The rest
// extend the package. [Network], [Driver], [Pipe], [Control] and [Endpoint] run
// the protocol on other I/O, as package simnet does on a virtual clock. A
// [Carrier] adds a path, as packages dtls and webrtc do. A [Mesh] joins clients
// directly, for package relay.
package session
