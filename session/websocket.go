package session

import (
	"bytes"
	"context"
	"encoding/binary"
	"sync"
	"time"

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

// A webSocketPipe is a [Pipe] that queues messages for a goroutine to write. That
// goroutine lives only while there are some, since most pipes are on standby, where
// its stack would be a tenth of a connection's memory.
type webSocketPipe struct {
	ctx    context.Context // ends when the pipe does
	cancel context.CancelFunc
	tasks  sync.WaitGroup
	// writeFunc is the method write, bound once so that starting it is free.
	writeFunc func()
	spare     []byte // the writer's

	mu      sync.Mutex
	conn    *webSocket // nil until it is open
	queue   []byte     // messages, each after its length
	inHand  int        // the size of the writer's buffer
	writing bool
	closed  bool
}

func newWebSocketPipe() *webSocketPipe {
	p := &webSocketPipe{queue: make([]byte, 0, firstBuffer), spare: make([]byte, 0, firstBuffer)}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.writeFunc = p.write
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
	p.startWriter()
}

// memory returns the size of the pipe's buffers.
func (p *webSocketPipe) memory() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return cap(p.queue) + p.inHand
}

// startWriter starts the goroutine, unless it is running or has nothing to write to. The caller holds mu.
func (p *webSocketPipe) startWriter() {
	if p.conn != nil && !p.writing {
		p.writing = true
		p.tasks.Add(1)
		go p.writeFunc()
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
func (p *webSocketPipe) run(conn *webSocket, c *Control) {
	p.tasks.Add(1)
	context.AfterFunc(p.ctx, func() {
		defer p.tasks.Done()
		conn.Close()
	})
	p.attach(conn)
	err := p.read(conn, c)
	p.cancel()
	p.attach(nil)
	c.Broke(time.Now(), err)
	p.tasks.Wait()
}

// attach sets where queued messages are written. After nil, no writer starts.
func (p *webSocketPipe) attach(conn *webSocket) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.conn = conn
	p.startWriter()
}

func (p *webSocketPipe) read(conn *webSocket, c *Control) error {
	var msg bytes.Buffer
	for {
		msg.Reset()
		if err := conn.Read(&msg); err != nil {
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

func (p *webSocketPipe) write() {
	defer p.tasks.Done()
	for conn, batch := p.nextBatch(); batch != nil; conn, batch = p.nextBatch() {
		for len(batch) > 0 {
			end := 4 + binary.BigEndian.Uint32(batch)
			if conn.Write(batch[4:end]) != nil {
				return // the reader gets what was sent before the break, and then the error
			}
			batch = batch[end:]
		}
	}
}

// nextBatch takes the queued messages. If there are none, the writer must end.
func (p *webSocketPipe) nextBatch() (*webSocket, []byte) {
	if cap(p.spare) > keepBuffer {
		p.spare = nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.queue) == 0 || p.ctx.Err() != nil { // an aborted pipe must not send the hello that it has queued
		p.writing = false
		p.inHand = cap(p.spare)
		return nil, nil
	}
	p.spare, p.queue = p.queue, p.spare[:0]
	p.inHand = cap(p.spare)
	return p.conn, p.spare
}
