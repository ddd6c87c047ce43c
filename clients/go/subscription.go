package isokex

import (
	"context"
	"sync"
	"time"

	"isokex.invalid/isokex/isokexpb"
)

const resubscribeDelay = 250 * time.Millisecond

// A follower reads one stream until that fails or ctx ends, and returns why. It is given the
// response with which the daemon accepted the stream.
type follower func(ctx context.Context, stream *exchange, first *isokexpb.Response) error

// A subscription is a request for a stream that is made again whenever the daemon restarts.
type subscription struct {
	client  *Client
	request *isokexpb.Request
	accepts func(*isokexpb.Response) bool // Whether a first response is the one that accepts the request.

	stream *exchange
	first  *isokexpb.Response
}

func (s *subscription) open(ctx context.Context) (err error) {
	s.stream, s.first, err = s.client.start(ctx, s.request)
	if err == nil && !s.accepts(s.first) {
		s.stream.unwatch()
		return malformed("answer")
	}
	return err
}

// run follows the open stream and each later one. It returns the first failure that waiting will
// not cure.
func (s *subscription) run(ctx context.Context, follow follower) error {
	for {
		err := follow(ctx, s.stream, s.first)
		s.stream.unwatch()
		for isAny(err, ErrDisconnected, ErrNoDaemon, ErrCancelled, ErrBusy) {
			if err = pause(ctx, resubscribeDelay); err == nil {
				err = s.open(ctx)
			}
		}
		// The daemon accepted this request before, so the peer or the grant has gone since then.
		if isAny(err, ErrNotFound, ErrDenied) {
			return recode(ErrRevoked, err)
		}
		if err != nil {
			return err
		}
	}
}

// takeUnread empties a channel with a capacity of 1, so that its only sender can send without
// waiting. It returns the value that was there, or the zero value.
func takeUnread[T any](latest chan T) (unread T) {
	select {
	case unread = <-latest:
	default:
	}
	return unread
}

// An ending holds the reason why a watch ended.
type ending struct {
	mutex sync.Mutex
	err   error
}

// Err returns nil while the watch runs. Once its channel is closed, Err says why: ErrRevoked,
// ErrClosed, the context's error, or another failure that waiting would not cure.
func (e *ending) Err() error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return e.err
}

func (e *ending) end(reason error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.err = reason
}
