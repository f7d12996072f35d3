package sctp

// maxFragments is how many of the latest chunks may be fragments that wait for the rest of their message.
const maxFragments = 16

// A reassembly joins fragments. A peer makes them even of a small message, to fill a packet.
type reassembly struct {
	held   [maxFragments]data // by TSN; a free place has an empty payload
	joined []byte
}

func (r *reassembly) place(t tsn) *data { return &r.held[t%maxFragments] }

func (r *reassembly) holds(t tsn) bool { return r.place(t).tsn == t && len(r.place(t).payload) > 0 }

// add returns the message that d completes, if any. It is valid until the next call.
func (r *reassembly) add(d data) []byte {
	if d.begins && d.ends {
		return d.payload
	}
	if len(d.payload) > MaxMessage {
		return nil
	}
	place := r.place(d.tsn)
	d.payload = append(place.payload[:0], d.payload...)
	*place = d

	first, last := d.tsn, d.tsn
	for r.holds(first) && !r.place(first).begins {
		first--
	}
	for r.holds(last) && !r.place(last).ends {
		last++
	}
	if !r.holds(first) || !r.holds(last) {
		return nil
	}
	return r.take(first, last)
}

func (r *reassembly) take(first, last tsn) []byte {
	size := 0
	r.joined = r.joined[:0]
	for t := first; !t.after(last); t++ {
		place := r.place(t)
		size += len(place.payload)
		if size <= MaxMessage {
			r.joined = append(r.joined, place.payload...)
		}
		place.payload = place.payload[:0]
	}
	if size > MaxMessage {
		return nil
	}
	return r.joined
}
