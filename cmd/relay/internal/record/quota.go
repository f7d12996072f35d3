package record

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
)

// measureInterval is how often a directory is measured while matches are recorded,
// to find what the operator has removed and what other relays have added.
const measureInterval = 10 * time.Second

// A Quota caps the bytes in a directory's files. At the cap, recordings stop, and
// nothing is deleted. It is safe for concurrent use, and a nil one allows everything.
type Quota struct {
	dir   Dir
	limit int64

	mu       sync.Mutex
	used     int64
	measured time.Time
}

// Within returns a quota of so many bytes on the directory.
func (d Dir) Within(limit int64) *Quota { return &Quota{dir: d, limit: limit} }

// Record is the hook for relay.Options.
func (q *Quota) Record(room string, setup lockstep.Setup) relay.Recorder {
	return q.dir.recorder(room, setup, q)
}

// meter returns a writer that fails rather than go over the quota.
func (q *Quota) meter(w io.Writer) io.Writer {
	if q == nil {
		return w
	}
	return metered{q, w}
}

type metered struct {
	quota *Quota
	out   io.Writer
}

func (m metered) Write(data []byte) (int, error) {
	if err := m.quota.charge(int64(len(data))); err != nil {
		return 0, err
	}
	return m.out.Write(data)
}

func (q *Quota) charge(bytes int64) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if time.Since(q.measured) >= measureInterval {
		if err := q.measure(); err != nil {
			return err
		}
	}
	if q.used+bytes > q.limit {
		return fmt.Errorf("%s is at its quota of %d bytes; move some replays away", q.dir, q.limit)
	}
	q.used += bytes
	return nil
}

func (q *Quota) measure() error {
	entries, err := os.ReadDir(string(q.dir))
	if err != nil {
		return err
	}
	q.used = 0
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			q.used += info.Size()
		}
	}
	q.measured = time.Now()
	return nil
}

// release gives back the bytes of a file that is about to go.
func (q *Quota) release(path string) {
	info, err := os.Stat(path)
	if q == nil || err != nil {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.used -= info.Size()
}
