package relay

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/mirror"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/store"
)

// batchBytes is the size at which a round's updates are sent off, and more are
// gathered only afterwards. It bounds the copies of snapshots that a relay holds,
// and what must fit in one bulkTimeout.
const batchBytes = 4 << 20

// A write is one room's part in a round.
type write struct {
	room       *room
	step       mirror.Step
	update     store.Update
	checkpoint lockstep.PendingCheckpoint // for the update's log
}

// finish puts the checkpoint into the update. It copies and seals a whole snapshot, so
// it must run outside the room's lock.
func (w *write) finish() {
	if data := w.checkpoint.Bytes(); data != nil {
		w.update.Entries = [][]byte{data}
	}
}

func (c *cluster) schedule(after time.Duration) {
	c.server.listener.AfterFunc(after, func() {
		c.syncing.Lock()
		defer c.syncing.Unlock()
		if !c.server.life.stopped() {
			c.sync()
			c.schedule(syncInterval)
		}
	})
}

// sync renews every room's lease and sends the store what is new.
func (c *cluster) sync() {
	err := c.announce(context.Background())
	full := errors.Is(err, store.ErrFull)
	if err != nil && !full {
		return
	}
	rooms := c.server.rooms.sorted()
	err = c.writeAll(rooms, func(now time.Time, r *room) (write, bool) {
		// A room in any other state is the next owner's to write.
		if r.life == roomClosed || r.life.running() && !full {
			return r.nextWrite(now, r.stored.progress.Next(now)), true
		}
		return write{}, false
	}, c.follow)

	switch {
	case full:
		return // as announce has observed
	case err == nil:
		c.observe(nil)
	case slices.ContainsFunc(rooms, func(r *room) bool { return r.stored.progress.Failing() }):
		c.observe(err)
	default:
		c.observe(nil)
		c.complain(err)
	}
}

// follow acts on what the store made of a room's update.
func (c *cluster) follow(w write, outcome store.Outcome) {
	w.room.stored.progress.Done(c.server.listener.Now(), w.step, w.update, outcome)
	switch {
	case outcome == store.Failed || outcome == store.Gap:
		return // the next round makes up for it
	case w.update.Owner == "": // the last update of a closed room
		c.server.rooms.remove(w.room)
	case outcome == store.Fenced:
		c.fenced(w.room)
	}
}

// writeAll asks next for each room's write, under the room's lock, and tells done
// how it went. It returns the last error, and gives up if a whole batch fails.
func (c *cluster) writeAll(rooms []*room, next func(time.Time, *room) (write, bool), done func(write, store.Outcome)) (failure error) {
	for len(rooms) > 0 {
		var batch []write
		for size := 0; len(rooms) > 0 && size < batchBytes; rooms = rooms[1:] {
			var w write
			var due bool
			rooms[0].group.Do(func(now time.Time) { w, due = next(now, rooms[0]) })
			if due {
				w.finish()
				batch = append(batch, w)
				size += mirror.Size(w.update)
			}
		}
		outcomes, err := c.writeBatch(batch)
		for i, w := range batch {
			done(w, outcomes[i])
		}
		if err == nil {
			continue
		}
		failure = err
		if !slices.ContainsFunc(outcomes, func(o store.Outcome) bool { return o != store.Failed }) {
			break
		}
	}
	return failure
}

// writeBatch returns an outcome for each write, even with an error.
func (c *cluster) writeBatch(batch []write) ([]store.Outcome, error) {
	updates := make([]store.Update, len(batch))
	for i, w := range batch {
		updates[i] = w.update
	}
	outcomes, err := c.write(updates)
	itemized := len(outcomes) == len(batch) && slices.Contains(outcomes, store.Failed)
	if err != nil && !itemized {
		outcomes = slices.Repeat([]store.Outcome{store.Failed}, len(batch))
	}
	return outcomes, err
}

func (c *cluster) write(updates []store.Update) ([]store.Outcome, error) {
	if len(updates) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), bulkTimeout)
	defer cancel()
	return c.store.Write(ctx, updates)
}

// fenced finds out what the store has in place of a room's epoch, and tells the room.
func (c *cluster) fenced(r *room) {
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	record, err := c.store.Lookup(ctx, r.Name)
	if err == nil && len(record.Head) == 0 && record.TTL > 0 {
		return // the new owner has yet to say which room it has
	}
	head, _ := proto.ParseHead(record.Head) // one of a later version is as good as none
	r.group.Do(func(now time.Time) { r.fencedByStore(now, head) })
}

// leave stops each room, and gives the store its last state with the lease
// released, so that the next owner need not wait.
func (c *cluster) leave(stop func(time.Time, *room)) {
	c.syncing.Lock()
	defer c.syncing.Unlock()
	var rooms []*room
	c.server.rooms.each(func(now time.Time, r *room) {
		stop(now, r)
		rooms = append(rooms, r)
	})
	if c.announce(context.Background()) != nil {
		return
	}
	err := c.writeAll(rooms, func(now time.Time, r *room) (write, bool) {
		w := r.nextWrite(now, r.stored.progress.Last())
		w.update.Lease = store.Lease{Epoch: r.epoch}
		return w, true
	}, func(write, store.Outcome) {})
	c.observe(err) // and if it failed, the leases lapse by themselves
}
