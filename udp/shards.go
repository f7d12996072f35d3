package udp

import (
	"errors"
	"fmt"
)

// maxShards is how many values the byte that steers a packet has.
const maxShards = 256

// ListenShards opens up to n sockets on one port, so that n goroutines can read it.
// A packet goes to socket Data[offset] % len(sockets), whoever sent it, or to the
// first if it is too short. Any of the sockets can write to anybody. Close them
// together, since closing one changes where packets go.
//
// Only Linux can steer packets, so other systems get one socket, as does a Linux
// sandbox that refuses to.
func ListenShards(addr string, n, offset int, opts Options) ([]*Socket, error) {
	switch {
	case n < 1 || n > maxShards:
		return nil, fmt.Errorf("udp: %d shards is not from 1 to %d", n, maxShards)
	case offset < 0:
		return nil, errors.New("udp: the offset that steers packets is negative")
	}
	first, err := Listen(addr, opts)
	if err != nil {
		return nil, err
	}
	if n == 1 {
		return []*Socket{first}, nil
	}
	return shard(first, n, offset, opts), nil
}
