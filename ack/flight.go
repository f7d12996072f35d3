package ack

import "time"

const (
	// packetThreshold is how many later packets prove a loss (RFC 9002, section
	// 6.1.1), on a path that has not been seen to reorder.
	packetThreshold = 3
	// maxBackoff is how often the probe timeout doubles. A game wants to notice at
	// once when the path comes back.
	maxBackoff = 2
)

// A flight is the packets that have been sent, and the finding of their fate.
type flight struct {
	ledger
	rtt        roundTrip
	usual      time.Duration // the round trip without any queue of ours; zero before the first
	ackedEnd   uint64        // one more than the highest packet acked
	idEnd      uint64        // one more than the highest message id in an acked packet
	judged     uint64        // packets below are known to be acked or lost
	oldest     uint64        // no packet below is in flight
	unanswered uint64        // no packet from ackedEnd up to this one is in flight
	pathFrom   uint64        // packets below say nothing about the present path
	inFlight   int           // bytes

	ackTook    time.Duration // for the highest packet acked
	reordering time.Duration // how far packets have been seen to lag
	lossAt     instant
	sentAt     instant // of the last packet that wants an ack
	sentSize   int
	backoff    int
	lastAck    time.Time
	loss       average
	lost       uint64
}

// probeAt returns when to ask for an overdue ack.
func (f *flight) probeAt() instant {
	if f.inFlight == 0 {
		return never
	}
	return f.sentAt + f.rtt.timeout()<<f.backoff
}

// book records a packet that is leaving.
func (c *Conn) book(s sending) {
	f := &c.flight
	c.governor.book(&s)
	f.add(s)
	if s.flying {
		f.inFlight += s.size
		f.sentAt, f.sentSize = s.at, s.size
	}
	if f.sendings.len() > maxTracked {
		c.resend(&f.ledger, f.first)
		c.land(f.at(f.first))
		f.dropOldest()
		f.judged = max(f.judged, f.first)
	}
}

// land takes a packet out of flight.
func (c *Conn) land(s *sending) {
	if !s.flying {
		return
	}
	c.flight.inFlight -= s.size
	if s.bulk {
		c.governor.load.bulkInFlight -= s.size
	}
	s.flying = false
}

func (c *Conn) receiveAck(now instant, a *acknowledgement) error {
	f := &c.flight
	if a.largest >= f.end() {
		return violation("ack of a packet never sent")
	}
	timed := false
	if a.largest >= max(f.ackedEnd, f.first, f.pathFrom) {
		c.heard(now)
		f.ackTook = now - f.at(a.largest).at
		timed = f.rtt.measure(now, f.ackTook, a.delay, longestAckDelay)
	}
	f.ackedEnd = max(f.ackedEnd, a.largest+1)
	a.each(f.first, func(n uint64) {
		if s := f.at(n); !s.acked {
			c.packetAcked(now, n, s)
		}
	})
	if timed {
		c.governor.measure(now, a.largest, f.at(a.largest), a.stamp, &f.rtt)
		f.usual = f.rtt.latest - c.governor.unexplained()
	}
	c.judge(now)
	return nil
}

func (c *Conn) packetAcked(now instant, n uint64, s *sending) {
	f := &c.flight
	if s.lost && n >= f.pathFrom {
		f.reordering = max(f.reordering, now-s.at-f.ackTook+timerSlack)
		f.loss.retract()
		f.lost--
	}
	if n >= f.pathFrom {
		c.governor.acked(now, s, &f.rtt)
	}
	c.land(s)
	c.settle(&f.ledger, s)
	c.history.confirm(n, s.ackEnd)
	f.idEnd, f.backoff, f.lastAck = max(f.idEnd, s.idEnd), 0, c.epoch.Add(now)
}

// judge finds the packets that later ones prove lost (RFC 9002, section 6.1).
func (c *Conn) judge(now instant) {
	f := &c.flight
	// A lag that was seen behind a long queue must not outlast that queue.
	f.reordering = min(f.reordering, f.rtt.smoothed)
	wait := f.ackTook + max(f.rtt.smoothed/8, f.reordering, timerSlack)
	for f.lossAt = never; f.judged < f.ackedEnd; f.judged++ {
		s := f.at(f.judged)
		if !s.acked {
			outrun := f.reordering == 0 && f.ackedEnd-f.judged > packetThreshold
			if !outrun && now < s.at+wait {
				f.lossAt = s.at + wait
				break
			}
			s.lost = true
			c.land(s)
			c.resend(&f.ledger, f.judged)
		}
		if f.judged >= f.pathFrom {
			c.learn(now, s)
		}
	}
	c.repeater.plan()
	// A lost packet is kept for a while, as it may yet be acked.
	for f.first < f.judged && (f.at(f.first).acked || now > f.at(f.first).at+2*wait) {
		f.dropOldest()
	}
}

// learn feeds a packet's fate to everything that adapts to loss.
func (c *Conn) learn(now instant, s *sending) {
	f := &c.flight
	if f.loss.add(s.lost, lossMemory); s.lost {
		f.lost++
	}
	c.repeater.model.observe(s.lost)
	if s.size > 0 {
		c.governor.judged(now, s, &f.rtt, c.repeater.model.rate())
	}
}

// probe queues the oldest unacked data again, for a packet that asks for an ack.
// Silence proves nothing, so it takes one small packet's worth and no more.
func (c *Conn) probe() {
	f := &c.flight
	f.backoff = min(f.backoff+1, maxBackoff)
	for n, size := f.judged, 0; n < f.end() && size < MinPayload; n++ {
		size += c.resend(&f.ledger, n)
	}
}

// abandonFlight resends all that is unacked, and stops waiting for those packets.
func (c *Conn) abandonFlight() {
	f := &c.flight
	for n := f.judged; n < f.end(); n++ {
		c.resend(&f.ledger, n)
		c.land(f.at(n))
	}
	f.pathFrom, f.backoff = f.end(), 0
	c.repeater.cancel()
}
