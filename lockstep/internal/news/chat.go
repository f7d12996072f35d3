package news

import "github.com/stepwire/stepwire/lockstep/internal/wire"

const (
	// The most bytes of chat that wait for one member. The players' outlasts a member's
	// outage at full rate. The spectators' is a few seconds' worth, so what is heard is fresh.
	maxPlayersChat    = 256 << 10
	maxSpectatorsChat = 16 << 10
	// ration is how many bytes of one player's chat may wait before the rest gives way.
	ration = 1 << 10
)

// chat is lines in the order in which they were said.
type chat struct {
	lines  []*wire.Heard
	bytes  int
	bySeat map[int]int // the bytes of each speaker
}

func sizeOf(line *wire.Heard) int { return len(line.Name) + len(line.Data) + overhead }

func (c *chat) push(line *wire.Heard) {
	if c.bySeat == nil {
		c.bySeat = map[int]int{}
	}
	c.lines = append(c.lines, line)
	c.bytes += sizeOf(line)
	c.bySeat[line.From] += sizeOf(line)
}

func (c *chat) pop() *wire.Heard {
	line := c.lines[0]
	c.lines[0] = nil
	c.lines = c.lines[1:]
	c.bytes -= sizeOf(line)
	c.bySeat[line.From] -= sizeOf(line)
	return line
}

// trim sheds the oldest lines until the rest fit in limit bytes.
func (c *chat) trim(limit int) (shed int) {
	for ; c.bytes > max(limit, 0); shed++ {
		c.pop()
	}
	return shed
}

// fairChat is the players' chat. Each player's lines stay in order, but those beyond a
// ration wait behind everybody else's, and only they are shed.
type fairChat struct{ rationed, excess chat }

func (c *fairChat) push(line *wire.Heard) (shed int) {
	if c.excess.bySeat[line.From] > 0 || c.rationed.bySeat[line.From] >= ration {
		c.excess.push(line)
	} else {
		c.rationed.push(line)
	}
	return c.excess.trim(maxPlayersChat - c.rationed.bytes)
}

func (c *fairChat) pop() *wire.Heard {
	if c.rationed.bytes > 0 {
		return c.rationed.pop()
	}
	return c.excess.pop()
}

func (c *fairChat) bytes() int { return c.rationed.bytes + c.excess.bytes }
