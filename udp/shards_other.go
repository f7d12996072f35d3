//go:build !linux

package udp

func shard(first *Socket, _, _ int, _ Options) []*Socket { return []*Socket{first} }
