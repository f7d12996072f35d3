package rig

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/stepwire/stepwire/cmd/internal/cli"
)

// A Task runs one cell and works out its result.
type Task[Result any] struct {
	Label  string
	Weight int // how many clients it counts for; zero means that it runs alone
	Run    func(ctx context.Context) (Result, error)
}

// RunAll runs tasks in order, side by side for as long as their weights add up to no more than
// limit, and shows their progress. The first to fail stops the rest.
func RunAll[Result any](ctx context.Context, con *cli.Console, title string, limit int, tasks []Task[Result]) ([]Result, error) {
	watch := newWatch(con.Progress(title, len(tasks)))
	defer watch.stop()
	results := make([]Result, len(tasks))
	room := semaphore.NewWeighted(int64(limit))
	group, running := errgroup.WithContext(ctx)
	for i, task := range tasks {
		weight := int64(min(cmp.Or(task.Weight, limit), limit))
		if room.Acquire(running, weight) != nil {
			break
		}
		group.Go(func() (err error) {
			defer room.Release(weight)
			defer watch.begin(task.Label)()
			results[i], err = task.Run(running)
			return blame(task.Label, err)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return results, ctx.Err()
}

// A watch keeps a progress bar moving while cells, which take many seconds, say nothing.
type watch struct {
	progress *cli.Progress
	quit     chan struct{}
	showing  sync.WaitGroup

	mu      sync.Mutex
	running []string
	done    int
}

func newWatch(progress *cli.Progress) *watch {
	w := &watch{progress: progress, quit: make(chan struct{})}
	w.showing.Go(func() {
		ticker := time.NewTicker(time.Second)
		defer ticker.Stop()
		for began := time.Now(); ; {
			select {
			case <-w.quit:
				return
			case <-ticker.C:
				w.show(time.Since(began))
			}
		}
	})
	return w
}

func (w *watch) show(elapsed time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	note := elapsed.Round(time.Second).String()
	if len(w.running) > 0 {
		note += " " + w.running[0]
	}
	if len(w.running) > 1 {
		note += fmt.Sprintf(" and %d more", len(w.running)-1)
	}
	w.progress.Set(w.done, note)
}

func (w *watch) begin(label string) (end func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running = append(w.running, label)
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		i := slices.Index(w.running, label)
		w.running = slices.Delete(w.running, i, i+1)
		w.done++
	}
}

func (w *watch) stop() {
	close(w.quit)
	w.showing.Wait()
	w.progress.Done()
}
