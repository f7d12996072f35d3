package wire

import (
	"errors"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// Wishes has a bit for each optional message that a client asks for. Each channel gives the
// bits its own meaning, and a host ignores those that it does not know.
type Wishes uint64

// ReadOffer returns the wishes in an offer. A later version may add fields after them.
func ReadOffer(body codec.Reader) (Wishes, error) {
	wishes := Wishes(body.Uvarint())
	if body.Err() != nil {
		return 0, errors.New("an offer is cut short")
	}
	return wishes, nil
}

// An Offerer tells a host of a client's wishes, once. The zero value has not done so yet.
type Offerer struct{ sent bool }

// Offer sends the wishes, unless there are none or they have been sent. Call it whenever the
// host is heard on the channel: only then is someone sure to be listening there.
func (o *Offerer) Offer(host lockstep.Link, channel uint8, wishes Wishes) {
	if !o.sent && wishes != 0 {
		o.sent = host.Send(channel, codec.AppendInt(Offer.Begin(nil), int64(wishes))) == nil
	}
}
