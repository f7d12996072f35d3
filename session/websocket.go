package session

import (
	"bytes"
	"context"
	"encoding/binary"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/stepwire/stepwire/session/internal/tcplane"
)

const (
	// maxPipeQueue is more than the window lets an honest peer have outstanding.
	maxPipeQueue = 2 * tcplane.MaxWindow
	// hangUpTime is how long a closed pipe waits for the other end to hang up. To
	// hang up first, with bytes unread, would reset TCP and could lose our last messages.
	hangUpTime  = time.Second
	keepBuffer  = 64 << 10 // a larger write buffer is not kept for reuse
	firstBuffer = 256      // holds any ping, so that a pipe on standby never allocates
)

// A webSocketPipe is a [Pipe] that queues messages for a goroutine to write.
type webSocketPipe struct {
	ctx     context.Context // ends when the pipe does
	cancel  context.CancelFunc
	written chan struct{}

	mu     sync.Mutex
	queue  []byte // messages, each after its length
	closed bool
}

func newWebSocketPipe() *webSocketPipe {
	p := &webSocketPipe{written: make(chan struct{}, 1), queue: make([]byte, 0, firstBuffer)}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	return p
}

func (p *webSocketPipe) Write(msg []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	if len(p.queue) > maxPipeQueue {
		p.cancel()
		return
	}
	p.queue = binary.BigEndian.AppendUint32(p.queue, uint32(len(msg)))
	p.queue = append(p.queue, msg...)
	select {
	case p.written <- struct{}{}:
	default:
	}
}

func (p *webSocketPipe) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed && p.ctx.Err() == nil {
		p.closed = true
		time.AfterFunc(hangUpTime, p.cancel)
	}
}

func (p *webSocketPipe) Abort() { p.cancel() }

// run serves the pipe over conn until either ends.
func (p *webSocketPipe) run(conn *websocket.Conn, c *Control) {
	conn.SetReadLimit(MaxControlMessage)
	var tasks sync.WaitGroup
	tasks.Go(func() { p.write(conn) })
	tasks.Go(func() {
		<-p.ctx.Done()
		conn.CloseNow()
	})
	err := p.read(conn, c)
	p.cancel()
	c.Broke(time.Now(), err)
	tasks.Wait()
}

// read and write pass no context, which would cost each call an allocation.
// Closing the connection is what ends them.
func (p *webSocketPipe) read(conn *websocket.Conn, c *Control) error {
	var msg bytes.Buffer
	for {
		_, r, err := conn.Reader(context.Background())
		if err != nil {
			return err
		}
		msg.Reset()
		if _, err := msg.ReadFrom(r); err != nil {
			return err
		}
		if pause := c.Receive(time.Now(), msg.Bytes()); pause > 0 {
			select {
			case <-time.After(pause):
			case <-p.ctx.Done():
			}
		}
	}
}

func (p *webSocketPipe) write(conn *websocket.Conn) {
	batch := make([]byte, 0, firstBuffer)
	for {
		select {
		case <-p.written:
		case <-p.ctx.Done():
		}
		if p.ctx.Err() != nil { // an aborted pipe must not send the hello that it has queued
			return
		}
		if cap(batch) > keepBuffer {
			batch = nil
		}
		p.mu.Lock()
		batch, p.queue = p.queue, batch[:0]
		p.mu.Unlock()
		for rest := batch; len(rest) > 0; {
			end := 4 + binary.BigEndian.Uint32(rest)
			if conn.Write(context.Background(), websocket.MessageBinary, rest[4:end]) != nil {
				return // the reader gets what was sent before the break, and then the error
			}
			rest = rest[end:]
		}
	}
}
