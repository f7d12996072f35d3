package authority

import (
	"errors"

	"github.com/stepwire/stepwire/lockstep/authority/internal/depth"
	"github.com/stepwire/stepwire/lockstep/authority/internal/wire"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// What a client's offer may ask for on the prediction channel.
const (
	wantsReports wire.Wishes = 1 << iota // it paces itself by them
	wantsSkips
)

// reportMessage builds a report on the inbox in buffer's memory.
func reportMessage(buffer []byte, life int64, r depth.Report) []byte {
	return appendFields(wire.Report.Begin(buffer), life, r.Input, int64(min(r.Depth, MaxPending)), int64(r.Target))
}

func readReport(body codec.Reader) (life int64, r depth.Report, err error) {
	life = body.Index()
	r = depth.Report{Input: body.Index(), Depth: body.Int(MaxPending), Target: body.Int(MaxPending)}
	if !body.Done() {
		err = errors.New("a report on the inbox is cut short, too long or out of range")
	}
	return life, r, err
}

// A skip is a run of inputs that the host will never apply.
type skip struct {
	life  int64
	first InputNumber
	count int
}

// message builds the skip's message in buffer's memory.
func (s skip) message(buffer []byte) []byte {
	return appendFields(wire.Skip.Begin(buffer), s.life, int64(s.first), int64(s.count))
}

func readSkip(body codec.Reader) (s skip, err error) {
	s = skip{life: body.Index(), first: InputNumber(body.Index()), count: body.Int(MaxPending)}
	if !body.Done() {
		err = errors.New("a notice of skipped inputs is cut short, too long or out of range")
	}
	return s, err
}

func appendFields(dst []byte, fields ...int64) []byte {
	for _, field := range fields {
		dst = codec.AppendInt(dst, field)
	}
	return dst
}
