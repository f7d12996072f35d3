package keyfile

import (
	"context"
	"crypto/sha256"
	"log/slog"
	"sync/atomic"
	"time"
)

// pollInterval is how often watched files are read again. Polling their
// contents, unlike file events, sees through the swapped symbolic links of
// certbot and Kubernetes and works on network file systems.
const pollInterval = time.Second

// Watched is a value loaded from files, kept current by Run. It is safe for
// concurrent use.
type Watched[T any] struct {
	paths []string
	load  func() (T, error)
	value atomic.Pointer[T]
	seen  [sha256.Size]byte // owned by Run
}

// Watch calls load, which reads the files at paths, and returns its result.
func Watch[T any](paths []string, load func() (T, error)) (*Watched[T], error) {
	w := &Watched[T]{paths: paths, load: load}
	w.seen = w.digest()
	value, err := load()
	if err != nil {
		return nil, err
	}
	w.value.Store(&value)
	return w, nil
}

// Get returns the last value that loaded without an error.
func (w *Watched[T]) Get() T { return *w.value.Load() }

// Run loads the value again after each change to the files, and passes it to
// changed, until ctx ends. A change that does not load is logged once, and the
// old value stays.
func (w *Watched[T]) Run(ctx context.Context, log *slog.Logger, changed func(T)) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		digest := w.digest()
		if digest == w.seen {
			continue
		}
		w.seen = digest
		value, err := w.load()
		if err != nil {
			log.Error("changed files not loaded; the old contents stay in use", "error", err)
			continue
		}
		w.value.Store(&value)
		changed(value)
		log.Info("reloaded", "files", w.paths)
	}
}

func (w *Watched[T]) digest() [sha256.Size]byte {
	var all []byte
	for _, path := range w.paths {
		raw, _ := read(path) // Unreadable counts as empty, and load says why.
		sum := sha256.Sum256(raw)
		all = append(all, sum[:]...)
	}
	return sha256.Sum256(all)
}
