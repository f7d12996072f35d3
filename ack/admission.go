package ack

// book notes a packet that is leaving.
func (g *governor) book(s *sending) {
	inTrain := s.bulk && g.scout.loading(s.at)
	g.load.sent += uint64(s.size)
	s.total = g.load.sent
	if s.bulk {
		g.load.bulkInFlight += s.size
		g.load.bulkAt = s.at
		if s.at < g.scout.knownUntil {
			g.scout.knownUntil = s.at + bottleneckLife
		}
	}
	switch {
	case inTrain:
		g.scout.train.to = g.load.sent
	case s.bulk:
		g.chargeBulk(s.at, s.size)
	default:
		g.charge(s.at, s.size-s.fixedCopies)
		if !g.choked(s.at) {
			g.forgive(s.at)
		}
	}
}

// acked notes a packet that has arrived.
func (g *governor) acked(now instant, s *sending, rtt *roundTrip) {
	g.load.acked += uint64(s.size)
	if s.bulk && rtt.base.value() <= sprintTrip {
		g.sprint.acked(now, s.size, now-s.at)
	}
}

// freshAt returns when fresh messages may next be sent.
func (g *governor) freshAt(now instant) instant {
	if !g.choked(now) || g.nextFreshAt() <= now {
		return now
	}
	g.shortAt = now
	if now < g.chokedUntil {
		g.chokedUntil = now + bottleneckLife
	}
	return g.nextFreshAt()
}

// sendingFresh notes a packet of fresh messages, whose size without copies is given.
func (g *governor) sendingFresh(now instant, size int) {
	g.load.fresh.add(now, size)
	if !g.choked(now) {
		g.flushed(now - g.load.freshAt)
	}
	g.load.freshAt = now
}

// copying notes the copies that were chosen for a packet.
func (g *governor) copying(now instant, plan copyPlan) {
	if plan.short {
		g.shortAt = now
	}
	if plan.size > 0 {
		g.load.copiedAt = now
	}
}

// availableRate returns what the path is known to carry, or zero if it has shown no limit.
// It leaves out the brief cut of a trial, which is no news of the path.
func (g *governor) availableRate(now instant) float64 {
	if g.bottleneck.known() || now < g.chokedUntil {
		return min(max(g.allowed, minRate), maxRate)
	}
	return 0
}
