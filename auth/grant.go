package auth

// A Grant lets a token's bearer do something other than enter the token's own room.
// A relay passes over grants that it does not know.
type Grant string

// The grants.
const (
	GrantQuick   Grant = "quick"   // use quick match
	GrantCreate  Grant = "create"  // open rooms under fresh codes
	GrantJoin    Grant = "join"    // enter a room that has a code, or is listed
	GrantList    Grant = "list"    // read the list of rooms
	GrantPublish Grant = "publish" // have the rooms that it opens listed
)
