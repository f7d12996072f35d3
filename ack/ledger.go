package ack

// maxTracked is how many packets, or records, each side keeps track of.
const maxTracked = 4096

// A sending is what is remembered of one packet or record.
type sending struct {
	at        instant
	partsFrom uint64 // its parts' place among all that the ledger ever had
	partsTo   uint64
	idEnd     uint64 // one more than its highest message id
	ackEnd    uint64 // one more than the highest packet that it acked
	total     uint64 // bytes on the wire so far, its own included
	size      int    // on the wire

	fixedCopies int // of those bytes, the ones that the pacer does not count

	bulk, credit bool
	acksBulk     bool // its ack was asked for promptly
	flying       bool // it wants an ack, and is still waited for
	acked, lost  bool
	resent       bool // its contents have been queued again
}

// A ledger lists a lane's sendings by number, from the oldest still of interest.
type ledger struct {
	first     uint64
	sendings  deque[sending]
	firstPart uint64
	parts     deque[part] // the reliable ones that the sendings carried
	booked    uint64      // parts from here on belong to the sending being built
}

// end returns the number of the next sending.
func (l *ledger) end() uint64 { return l.first + uint64(l.sendings.len()) }

func (l *ledger) at(number uint64) *sending { return l.sendings.at(int(number - l.first)) }
func (l *ledger) part(index uint64) *part   { return l.parts.at(int(index - l.firstPart)) }

// add books a sending, with the parts pushed since the last one.
func (l *ledger) add(s sending) {
	s.partsFrom, s.partsTo = l.booked, l.firstPart+uint64(l.parts.len())
	l.booked = s.partsTo
	l.sendings.push(s)
}

func (l *ledger) dropOldest() {
	for s := l.sendings.pop(); l.firstPart < s.partsTo; l.firstPart++ {
		l.parts.pop()
	}
	l.first++
}

// settle tells the outbox that s has arrived.
func (c *Conn) settle(l *ledger, s *sending) {
	s.acked = true
	for i := s.partsFrom; i < s.partsTo; i++ {
		c.out.acked(l.part(i))
	}
}

// resend queues again what a sending carried, and returns its size in bytes. A
// message that a later packet repeated is left to that packet.
func (c *Conn) resend(l *ledger, number uint64) (size int) {
	s := l.at(number)
	if s.acked || s.resent {
		return 0
	}
	s.resent = true
	c.in.grant.due = c.in.grant.due || s.credit
	for i := s.partsFrom; i < s.partsTo; i++ {
		p := l.part(i)
		if p.stale() || l == &c.flight.ledger && p.whole() && p.m.latest != number {
			continue
		}
		c.out.resend(*p)
		size += p.size() + 1
	}
	return size
}
