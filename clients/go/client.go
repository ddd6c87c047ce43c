// Package isokex gets authenticated post-quantum shared secrets from the local isokexd.
//
// There are five ways to a key:
//
//   - [Client.NewKey] makes a key with an id, which the peer gives to [Client.GetKey].
//   - [Client.Initiate] and [Client.Respond] run a handshake over the caller's own connection.
//   - [Client.Watch] follows a key that rotates at both ends.
//   - [Client.Seal] makes a key and an envelope, which the peer gives to [Client.Open] at any time.
//   - [Client.Nike] derives a key with no messages at all.
//
// In every struct of options, and for every service name, the zero value asks for the default.
package isokex

import (
	"context"
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"isokex.invalid/isokex/isokexpb"
)

const (
	defaultPatience = 5 * time.Second
	firstRetry      = 10 * time.Millisecond
	longestRetry    = 250 * time.Millisecond

	// For a daemon whose backlog is full. This delay does not grow: a client that backed off would
	// lose every free place to clients that do not.
	backlogRetry = 4 * time.Millisecond
)

// A Client talks to the daemon over one connection, which it makes on first use and again after
// the daemon restarts. It is safe for concurrent use, and stays usable after a call fails.
//
// The zero value is ready to use. Do not copy a Client, or change its fields, after its first use.
type Client struct {
	// Socket is the path of the daemon's socket. The default is $ISOKEX_SOCKET, or else the user's
	// own daemon, or else the system's.
	Socket string

	// Patience is how long a call waits for a daemon to appear before it fails with ErrNoDaemon.
	// The default is 5 s. If it is negative, a call tries once.
	Patience time.Duration

	mutex      sync.Mutex
	connection *connection
	closed     bool
}

var errClientClosed = errorf(ErrClosed, "the client is closed")

// Close ends the connection. Open calls and watches fail with ErrClosed, and so do later ones.
func (c *Client) Close() error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.closed = true
	if c.connection != nil {
		c.connection.lose(errClientClosed)
	}
	return nil
}

// Call sends a request for which Client has no method, and returns the response unchecked. It
// ignores the request's Id, and turns a response that is an error into an *Error.
//
// It refuses the requests of handshakes and watches, whose handles and ids would name something
// else after a reconnection. It does send a respond with no message, which only checks terms.
func (c *Client) Call(ctx context.Context, request *isokexpb.Request) (*isokexpb.Response, error) {
	if belongsToConnection(request) {
		return nil, errorf(ErrInvalid, "for handshakes and watches, use Initiate, Respond, Watch or WatchGrant")
	}
	_, response, err := c.start(ctx, request)
	return response, err
}

func belongsToConnection(request *isokexpb.Request) bool {
	switch request.GetBody().(type) {
	case *isokexpb.Request_Initiate, *isokexpb.Request_Advance, *isokexpb.Request_Cancel,
		*isokexpb.Request_Unwatch, *isokexpb.Request_WatchReport:
		return true
	}
	return isStream(request) || len(request.GetRespond().GetMessage()) > 0
}

// start sends the request and waits for its first response. If the connection is lost before the
// request is sent, it goes to the next daemon.
func (c *Client) start(ctx context.Context, request *isokexpb.Request) (*exchange, *isokexpb.Response, error) {
	for {
		connection, err := c.connect(ctx)
		if err != nil {
			return nil, nil, err
		}
		e, err := connection.send(ctx, request)
		if errors.Is(err, ErrDisconnected) {
			continue
		}
		if err != nil {
			return nil, nil, err
		}
		response, err := e.answer(ctx)
		return e, response, err
	}
}

// connect tries until a daemon has greeted the client, or Patience has run out.
func (c *Client) connect(ctx context.Context) (*connection, error) {
	patience := c.Patience
	if patience == 0 {
		patience = defaultPatience
	}
	began, delay := time.Now(), firstRetry
	for {
		connection, err := c.connectOnce(ctx)
		switch {
		case errors.Is(err, syscall.EAGAIN):
			delay = backlogRetry
		case !errors.Is(err, ErrNoDaemon) || time.Since(began) >= patience:
			return connection, err
		}
		if err := pause(ctx, delay); err != nil {
			return nil, err
		}
		if delay *= 2; delay > longestRetry {
			delay = longestRetry
		}
	}
}

func (c *Client) connectOnce(ctx context.Context) (*connection, error) {
	connection, err := c.dialUnlessConnected()
	if err != nil {
		return nil, err
	}
	select {
	case <-connection.greeted:
		return connection, nil
	case <-connection.lost:
		if isAny(connection.err, ErrProtocol, ErrUnsupported, ErrClosed) {
			return nil, connection.err
		}
		return nil, recode(ErrNoDaemon, connection.err)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *Client) dialUnlessConnected() (*connection, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.closed {
		return nil, errClientClosed
	}
	if c.connection == nil || c.connection.isLost() {
		paths := []string{c.Socket}
		if c.Socket == "" {
			paths = defaultSockets(os.Geteuid(), trustedGetenv)
		}
		socket, err := dialFirst(paths)
		if err != nil {
			return nil, err
		}
		c.connection = newConnection(socket)
	}
	return c.connection, nil
}

func pause(ctx context.Context, duration time.Duration) error {
	timer := time.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
