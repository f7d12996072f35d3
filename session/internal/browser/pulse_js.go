package browser

import (
	"context"
	"sync"
	"syscall/js"
	"time"
)

// A hidden tab's timers, on which Go's own depend, run once a second and later once a
// minute. A worker's timers keep time, and any event has Go run those of its own that are
// due. So while the tab is hidden, a worker sends it an empty message at a game's pace.
const pulseScript = `let timer;
onmessage = ({ data: hidden }) => {
  clearInterval(timer);
  if (hidden) timer = setInterval(() => postMessage(0), 16);
};`

// pulseLinger carries the pulse from one attempt to connect to the next.
const pulseLinger = 10 * time.Second

var pulse struct {
	sync.Mutex
	users int
	stop  func()
}

// KeepTime has Go's timers keep time in a hidden tab, until a little after ctx ends.
func KeepTime(ctx context.Context) {
	pulse.Lock()
	defer pulse.Unlock()
	pulse.users++
	if pulse.users == 1 {
		pulse.stop = startPulse()
	}
	context.AfterFunc(ctx, func() { time.AfterFunc(pulseLinger, releasePulse) })
}

func releasePulse() {
	pulse.Lock()
	defer pulse.Unlock()
	pulse.users--
	if pulse.users == 0 {
		pulse.stop()
	}
}

func startPulse() (stop func()) {
	document, urls := js.Global().Get("document"), js.Global().Get("URL")
	if document.IsUndefined() { // the program is in a worker itself
		return func() {}
	}
	script := js.Global().Get("Blob").New([]any{pulseScript}, map[string]any{"type": "text/javascript"})
	url := urls.Call("createObjectURL", script)
	defer urls.Call("revokeObjectURL", url)
	worker, err := construct("Worker", url)
	if err != nil { // the page's policy forbids it, and the browser's console says so
		return func() {}
	}
	follow := func(js.Value) { worker.Call("postMessage", document.Get("hidden")) }
	follow(js.Undefined())
	stopFollowing := listen(document, "visibilitychange", follow)
	stopWaking := listen(worker, "message", func(js.Value) {})
	return func() {
		worker.Call("terminate")
		stopFollowing()
		stopWaking()
	}
}
