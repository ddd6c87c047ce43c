package isokex

import (
	"errors"
	"net"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"isokex.invalid/isokex/isokexpb"
)

const apiVersion = 1

// A connection carries many requests at once over one socket. One goroutine reads and another
// writes, so a caller only ever waits on channels, and can stop waiting at any time.
type connection struct {
	socket *net.UnixConn
	lastID atomic.Uint64

	greeted chan struct{}        // Closed once hello is set.
	hello   *isokexpb.HelloReply // The daemon's limits.

	outgoing chan *exchange // Unbuffered: a request that the writer has not taken was never sent.
	roomMade chan struct{}  // Has the writer check the daemon's limit again.

	loseOnce sync.Once
	lost     chan struct{} // Closed once err is set.
	err      error

	mutex      sync.Mutex
	open       map[uint64]*exchange // Unanswered requests and running streams. nil once the reader ends.
	unanswered int
}

func newConnection(socket *net.UnixConn) *connection {
	c := &connection{
		socket:   socket,
		greeted:  make(chan struct{}),
		outgoing: make(chan *exchange),
		roomMade: make(chan struct{}, 1),
		lost:     make(chan struct{}),
		open:     make(map[uint64]*exchange),
	}
	go c.run()
	return c
}

func (c *connection) run() {
	err := c.greet()
	if err == nil {
		go c.writeRequests()
		err = c.readResponses()
	}
	c.lose(err)

	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, e := range c.open {
		close(e.responses)
	}
	c.open = nil
}

// lose ends the connection. The first reason sticks.
func (c *connection) lose(reason error) {
	c.loseOnce.Do(func() {
		c.err = reason
		close(c.lost)
		c.socket.Close()
	})
}

func (c *connection) isLost() bool {
	select {
	case <-c.lost:
		return true
	default:
		return false
	}
}

func (c *connection) greet() error {
	request := &isokexpb.Request{Body: &isokexpb.Request_Hello{Hello: &isokexpb.Hello{Version: apiVersion}}}
	id := c.lastID.Add(1)
	frame, err := encodeRequest(request, id, maxFrameBody)
	if err != nil {
		return err
	}
	c.write(frame)
	response, err := c.read()
	switch {
	case err != nil:
		return err
	case response.GetError() != nil:
		return daemonError(response.GetError())
	case response.Id != id || response.GetHello() == nil:
		return malformed("greeting")
	case response.GetHello().Version != apiVersion:
		return errorf(ErrUnsupported, "the daemon speaks another version of the API; use a client to match it")
	}
	c.hello = response.GetHello()
	close(c.greeted)
	return nil
}

func (c *connection) maxRequestSize() int {
	if limit := c.hello.MaxFrame; limit != 0 && limit < maxFrameBody {
		return int(limit)
	}
	return maxFrameBody
}

func (c *connection) writeRequests() {
	for {
		outgoing := c.outgoing
		if !c.hasRoom() {
			outgoing = nil
		}
		select {
		case e := <-outgoing:
			c.register(e)
			c.write(e.frame)
		case <-c.roomMade:
		case <-c.lost:
			return
		}
	}
}

func (c *connection) hasRoom() bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	counted := len(c.open)
	if c.hello.WatchesAreExtra {
		counted = c.unanswered
	}
	// If watches alone fill the limit, no answer will ever make room. Requests then go one at a
	// time, and the daemon serves or refuses each.
	limit := uint64(c.hello.MaxInFlight)
	return limit == 0 || uint64(counted) < limit || c.unanswered == 0
}

func (c *connection) register(e *exchange) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.open == nil {
		close(e.responses)
		return
	}
	c.open[e.id] = e
	c.unanswered++
}

// write leaves a failure for the reader to report, since the daemon may have sent its reason.
// After CloseRead the reader gets what has already arrived, and then the end of the stream.
func (c *connection) write(frame []byte) {
	if _, err := c.socket.Write(frame); err != nil {
		c.socket.CloseRead()
	}
}

func (c *connection) read() (*isokexpb.Response, error) {
	body, err := readFrame(c.socket, maxFrameBody)
	if errors.Is(err, errFrameLength) {
		return nil, malformed("frame")
	}
	if err != nil {
		return nil, errorf(ErrDisconnected, "the daemon closed the connection (%v); see its log", err)
	}
	defer wipe(body)
	response := new(isokexpb.Response)
	if proto.Unmarshal(body, response) != nil {
		return nil, malformed("answer")
	}
	return response, nil
}

func (c *connection) readResponses() error {
	for {
		response, err := c.read()
		switch {
		case err != nil:
			return err
		case response.Id == 0 && response.GetError() != nil:
			return errorf(ErrDisconnected, "the daemon closed the connection: %s", response.GetError().Message)
		case response.Id == 0 || response.Id > c.lastID.Load():
			return malformed("answer")
		}
		if e := c.match(response); e != nil {
			e.deliver(response)
		}
	}
}

// match returns the open exchange that the response belongs to, or nil, and counts it as answered.
func (c *connection) match(response *isokexpb.Response) *exchange {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	e := c.open[response.Id]
	if e == nil {
		return nil
	}
	if !e.answered {
		e.answered = true
		c.unanswered--
	}
	if !e.isStream || response.GetError() != nil {
		delete(c.open, e.id)
	}
	signal(c.roomMade)
	return e
}

// forget drops a stream that has ended.
func (c *connection) forget(stream *exchange) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	delete(c.open, stream.id)
	signal(c.roomMade)
}

// signal wakes the receiver of a channel with a capacity of 1, without waiting for it.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
