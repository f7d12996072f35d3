package session

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stepwire/stepwire/session/internal/tcplane"
)

const (
	// maxPipeQueue is more than the window lets an honest peer have outstanding.
	maxPipeQueue = 2 * tcplane.MaxWindow
	// hangUpTime is how long a closed pipe waits for the other end to hang up. To
	// hang up first, with bytes unread, would reset TCP and could lose our last messages.
	hangUpTime = time.Second
	// keepBuffer is the most that a buffer grows to for one message. A larger one is not kept for reuse.
	keepBuffer = 2 * MaxControlMessage
)

// pipeBuffers are shared by all pipes. Most are on standby, and hold none between pings.
var pipeBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func borrowBuffer() *bytes.Buffer { return pipeBuffers.Get().(*bytes.Buffer) }

func returnBuffer(b *bytes.Buffer) {
	if b.Cap() <= keepBuffer {
		b.Reset()
		pipeBuffers.Put(b)
	}
}

// A webSocketPipe is a [Pipe] that queues messages for a goroutine to write. That
// goroutine lives only while there are some, since most pipes are on standby, where
// its stack would be a tenth of a connection's memory.
type webSocketPipe struct {
	ctx    context.Context // ends when the pipe does
	cancel context.CancelFunc
	tasks  sync.WaitGroup
	// writeFunc is the method write, bound once so that starting it is free.
	writeFunc func()
	// midMessage says that the reader has a buffer, and waits for the rest of a message.
	midMessage atomic.Bool

	mu      sync.Mutex
	conn    *webSocket    // nil until it is open
	queue   *bytes.Buffer // messages, each after its length; nil if there are none
	inHand  int           // the size of the writer's buffer
	writing bool
	closed  bool
}

func newWebSocketPipe() *webSocketPipe {
	p := &webSocketPipe{}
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
	if p.queue == nil {
		p.queue = borrowBuffer()
	}
	if p.queue.Len() > maxPipeQueue {
		p.cancel()
		return
	}
	p.queue.Grow(4 + len(msg))
	p.queue.Write(binary.BigEndian.AppendUint32(p.queue.AvailableBuffer(), uint32(len(msg))))
	p.queue.Write(msg)
	p.startWriter()
}

// memory returns the size of the pipe's buffers.
func (p *webSocketPipe) memory() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	size := p.inHand
	if p.queue != nil {
		size += p.queue.Cap()
	}
	if p.midMessage.Load() {
		size += keepBuffer
	}
	return size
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
	for {
		next, err := conn.Next()
		if err != nil {
			return err
		}
		msg, err := p.readWhole(next)
		if err != nil {
			return err
		}
		pause := c.Receive(time.Now(), msg.Bytes())
		returnBuffer(msg)
		if pause > 0 {
			select {
			case <-time.After(pause):
			case <-p.ctx.Done():
			}
		}
	}
}

// readWhole reads one message into a borrowed buffer. The sender decides how long that takes.
func (p *webSocketPipe) readWhole(r io.Reader) (*bytes.Buffer, error) {
	p.midMessage.Store(true)
	defer p.midMessage.Store(false)
	msg := borrowBuffer()
	_, err := msg.ReadFrom(r)
	return msg, err
}

func (p *webSocketPipe) write() {
	defer p.tasks.Done()
	for conn, batch := p.nextBatch(); batch != nil; conn, batch = p.nextBatch() {
		for batch.Len() > 0 {
			size := binary.BigEndian.Uint32(batch.Next(4))
			if conn.Write(batch.Next(int(size))) != nil {
				return // the reader gets what was sent before the break, and then the error
			}
		}
		returnBuffer(batch)
	}
}

// nextBatch takes the queued messages. If there are none, the writer must end.
func (p *webSocketPipe) nextBatch() (*webSocket, *bytes.Buffer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	batch := p.queue
	if batch == nil || p.ctx.Err() != nil { // an aborted pipe must not send the hello that it has queued
		p.writing = false
		p.inHand = 0
		return nil, nil
	}
	p.queue = nil
	p.inHand = batch.Cap()
	return p.conn, batch
}
