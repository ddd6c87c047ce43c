package isokex

import (
	"context"

	"isokex.invalid/isokex/isokexpb"
)

// An exchange is one request on one connection, with its response or its stream of responses.
type exchange struct {
	connection *connection
	id         uint64
	frame      []byte
	isStream   bool
	answered   bool                    // Guarded by the connection's mutex.
	responses  chan *isokexpb.Response // Closed if the connection is lost.
	unwatched  chan struct{}           // Closed once nobody reads the stream.
}

func isStream(request *isokexpb.Request) bool {
	switch request.GetBody().(type) {
	case *isokexpb.Request_Watch, *isokexpb.Request_WatchGrant:
		return true
	}
	return false
}

// send waits until the daemon has room for the request. If it fails, nothing was sent.
func (c *connection) send(ctx context.Context, request *isokexpb.Request) (*exchange, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	id := c.lastID.Add(1)
	frame, err := encodeRequest(request, id, c.maxRequestSize())
	if err != nil {
		return nil, err
	}
	e := &exchange{
		connection: c,
		id:         id,
		frame:      frame,
		isStream:   isStream(request),
		responses:  make(chan *isokexpb.Response, 1),
		unwatched:  make(chan struct{}),
	}
	select {
	case c.outgoing <- e:
		return e, nil
	case <-c.lost:
		return nil, c.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *connection) call(ctx context.Context, request *isokexpb.Request) (*isokexpb.Response, error) {
	e, err := c.send(ctx, request)
	if err != nil {
		return nil, err
	}
	return e.answer(ctx)
}

// deliver holds up the connection's reader until a stream has room. So a stream is read only by
// goroutines of this package, which never wait for the application.
func (e *exchange) deliver(response *isokexpb.Response) {
	select {
	case e.responses <- response:
	case <-e.unwatched:
	}
}

// answer waits for the first response. If it fails, the exchange needs no more care.
func (e *exchange) answer(ctx context.Context) (*isokexpb.Response, error) {
	select {
	case response := <-e.responses:
		if err := e.failure(response); err != nil {
			return nil, err
		}
		return response, nil
	case <-ctx.Done():
		go e.undoOnceAnswered()
		return nil, ctx.Err()
	}
}

// failure returns the error, if any, that a value received from e.responses stands for.
func (e *exchange) failure(response *isokexpb.Response) error {
	if response == nil {
		return e.connection.err
	}
	if refusal := response.GetError(); refusal != nil {
		return daemonError(refusal)
	}
	return nil
}

// undoOnceAnswered ends the handshake or the stream that a request began after its caller left.
func (e *exchange) undoOnceAnswered() {
	response, err := e.answer(context.Background())
	if err == nil && e.isStream {
		e.unwatch()
	}
	e.connection.cancelHandshake(response.GetStep().GetHandle())
}

// unwatch ends a stream that the daemon accepted, without waiting. The daemon may have ended it
// already, so the answer does not matter.
func (e *exchange) unwatch() {
	close(e.unwatched)
	request := &isokexpb.Request{Body: &isokexpb.Request_Unwatch{Unwatch: &isokexpb.Unwatch{Watch: e.id}}}
	go func() {
		e.connection.call(context.Background(), request)
		e.connection.forget(e)
	}()
}

// cancelHandshake is like unwatch, for a handshake. The handle 0 names none.
func (c *connection) cancelHandshake(handle uint64) {
	if handle != 0 {
		request := &isokexpb.Request{Body: &isokexpb.Request_Cancel{Cancel: &isokexpb.Cancel{Handle: handle}}}
		go c.call(context.Background(), request)
	}
}
