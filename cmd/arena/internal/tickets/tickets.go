// Package tickets keeps seat tickets in files, so that a player who is started
// again can take their seat back.
//
// Several players of one room may share a machine. Each holds a lock on its own
// file for as long as it lives, so a newcomer finds only the tickets of players
// who have died, and never unseats one who is playing.
package tickets

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/stepwire/stepwire/cmd/internal/atomicfile"
)

// AnySeat asks [Claim] for the ticket of whichever seat was abandoned last.
const AnySeat = -1

const (
	maxAge = 24 * time.Hour // after which an abandoned file is removed
	suffix = ".ticket"
)

// Holder is one player's place to keep a ticket. It is not safe for concurrent use.
type Holder struct {
	Ticket string // found by Claim, if any; it may be stale

	path string
	lock *flock.Flock
}

// Claim takes over the abandoned ticket for a seat in a room, or else makes a
// place for a new one. The room is any text that tells it from others.
func Claim(dir, room string, seat int) (*Holder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	files, err := newestFirst(dir)
	if err != nil {
		return nil, err
	}
	prefix := prefixOf(room)
	var claimed *Holder
	for _, file := range files {
		old := time.Since(file.ModTime()) > maxAge
		if !old && (claimed != nil || !strings.Contains(file.Name(), prefix)) {
			continue
		}
		switch h, err := hold(filepath.Join(dir, file.Name())); {
		case err != nil: // its player is alive
		case old:
			h.Discard()
		case h.read(seat):
			claimed = h
		default:
			h.Release()
		}
	}
	if claimed != nil {
		return claimed, nil
	}
	return hold(filepath.Join(dir, prefix+rand.Text()+suffix))
}

// prefixOf returns the beginning of the name of a file that serves these rooms.
func prefixOf(rooms ...string) (prefix string) {
	for _, room := range rooms {
		prefix += fmt.Sprintf("%.12x-", sha256.Sum256([]byte(room)))
	}
	return prefix
}

func newestFirst(dir string) ([]fs.FileInfo, error) {
	entries, err := os.ReadDir(dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasSuffix(info.Name(), suffix) {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return files, err
}

// hold locks a file beside the ticket, since the ticket's own is replaced whole.
func hold(path string) (*Holder, error) {
	h := &Holder{path: path, lock: flock.New(path + ".lock")}
	if locked, err := h.lock.TryLock(); !locked {
		return nil, errors.Join(err, fmt.Errorf("cannot lock %s", h.lock.Path()))
	}
	return h, nil
}

func (h *Holder) read(seat int) bool {
	text, err := os.ReadFile(h.path)
	saved, ticket, whole := strings.Cut(string(text), " ")
	h.Ticket = ticket
	return err == nil && whole && (seat == AnySeat || saved == strconv.Itoa(seat))
}

// Save replaces the ticket. A crash leaves the old one or the new, never a part.
func (h *Holder) Save(seat int, ticket string) error {
	return atomicfile.Write(h.path, fmt.Sprintf("%d %s", seat, ticket))
}

// Refile empties the holder, unless it is filed under these rooms already. A Claim for
// any of them then finds what is saved next.
func (h *Holder) Refile(rooms ...string) error {
	dir, name := filepath.Split(h.path)
	if strings.HasPrefix(name, prefixOf(rooms...)) {
		return nil
	}
	next, err := hold(filepath.Join(dir, prefixOf(rooms...)+rand.Text()+suffix))
	if err != nil {
		return err
	}
	h.Discard()
	*h = *next
	return nil
}

// Release leaves the ticket for a later process. A nil Holder does nothing.
func (h *Holder) Release() {
	if h == nil {
		return
	}
	_ = h.lock.Unlock() // at worst, the lock ends with the process
	if _, err := os.Stat(h.path); err != nil {
		_ = os.Remove(h.lock.Path()) // at worst, an empty file stays
	}
}

// Discard removes the ticket, because its seat was given up. A nil Holder does
// nothing.
func (h *Holder) Discard() {
	if h != nil {
		_ = os.Remove(h.path) // a stale ticket does no harm
		h.Release()
	}
}
