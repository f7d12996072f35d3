package udp

import (
	"net/netip"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func openShards(t *testing.T, addr string, n int, opts Options) []*Socket {
	shards, err := ListenShards(addr, n, 1, opts)
	require.NoError(t, err)
	for _, s := range shards {
		t.Cleanup(func() { s.Close() })
		require.NoError(t, s.SetReadDeadline(time.Now().Add(time.Minute)))
	}
	require.Len(t, shards, n)
	return shards
}

func TestAByteOfThePacketChoosesItsShardWhoeverSentIt(t *testing.T) {
	open := opens(t, newBatchIO, Options{})
	for _, addr := range []string{"127.0.0.1:0", ":0"} {
		for _, opts := range []Options{{}, {Gather: time.Millisecond}} {
			shards := openShards(t, addr, 3, opts)
			port := netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), shards[0].Addr().Port())
			for _, sender := range []*Socket{open("127.0.0.1:0"), open("127.0.0.2:0")} {
				for _, steering := range []byte{0, 1, 2, 3, 254} {
					sender.Write([]Packet{{Data: []byte{9, steering}, Remote: port}})
					shard := shards[steering%3]
					packet := readOne(t, shard)
					require.Equal(t, []byte{9, steering}, packet.Data)

					shard.Write([]Packet{packet})
					assert.Equal(t, port, readOne(t, sender).Remote, "every shard answers from the one port")
				}
				sender.Write([]Packet{{Data: []byte{7}, Remote: port}})
				assert.Equal(t, []byte{7}, readOne(t, shards[0]).Data, "too short to be steered")
			}
		}
	}
}

func TestASecondServerCannotJoinAShardedPort(t *testing.T) {
	shards := openShards(t, "127.0.0.1:0", 2, Options{})
	_, err := ListenShards(shards[0].Addr().String(), 2, 1, Options{})
	assert.ErrorIs(t, err, syscall.EADDRINUSE)
}

func TestListenShardsNamesABadArgument(t *testing.T) {
	_, err := ListenShards("127.0.0.1:0", 0, 1, Options{})
	require.ErrorContains(t, err, "0 shards")
	_, err = ListenShards("127.0.0.1:0", 2, -1, Options{})
	require.ErrorContains(t, err, "offset")
}
