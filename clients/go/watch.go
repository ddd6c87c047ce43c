package isokex

import (
	"bytes"
	"context"
	"errors"
	"time"

	"isokex.invalid/isokex/isokexpb"
)

const (
	// How long past a key's life we wait for the daemon to say that it expired.
	expiryGrace = time.Second

	// Go's timers stop while the machine is suspended, so a watch looks at the clock this often.
	expiryCheckPeriod = 500 * time.Millisecond
)

// WatchOptions are the options of Watch.
type WatchOptions struct {
	Service string
	Every   time.Duration // By default two minutes. The shorter of the two ends' periods wins.
	Length  int           // Of the secret: 16 to 64 bytes, by default 32.
}

// An EventKind says what happened to a rotating key.
type EventKind = isokexpb.WatchEvent_Kind

// The kinds of Event.
const (
	EventNew     = isokexpb.WatchEvent_NEW     // Use this key in place of any before it.
	EventExpired = isokexpb.WatchEvent_EXPIRED // Stop using the key. Another may follow.
	EventRevoked = isokexpb.WatchEvent_REVOKED // Stop using the key. The watch is over.
)

// An Event is a change of a rotating key.
type Event struct {
	Kind  EventKind
	Epoch [keyIDSize]byte // Names the latest key, equally at both ends. Zero before the first key.
	Key   *Key            // For EventNew only.
}

// A Watch follows a rotating key.
type Watch struct {
	ending
	events  chan Event
	problem *problemReporter
	length  int

	// Only the watch's goroutine uses these.
	epoch   [keyIDSize]byte
	live    bool      // The latest event was EventNew.
	expires time.Time // Of the latest key. Zero for never.
}

// Watch follows a key that rotates at both ends, until ctx ends. It returns once the daemon has
// accepted the watch. Keys arrive while the peer watches this host with the same service.
//
// If the daemon is lost or freezes, the key expires. The watch goes on when the daemon is back,
// and never repeats the key that it gave last.
func (c *Client) Watch(ctx context.Context, peer string, options WatchOptions) (*Watch, error) {
	if err := checkOptions(options.Length, options.Every); err != nil {
		return nil, err
	}
	s := &subscription{
		client: c,
		request: &isokexpb.Request{Body: &isokexpb.Request_Watch{Watch: &isokexpb.Watch{
			Peer:    peer,
			Service: options.Service,
			EveryMs: milliseconds(options.Every),
			Length:  uint32(options.Length),
		}}},
		accepts: func(first *isokexpb.Response) bool { return first.GetDone() != nil },
	}
	if err := s.open(ctx); err != nil {
		return nil, err
	}
	w := &Watch{events: make(chan Event, 1), problem: newProblemReporter(), length: options.Length}
	go func() {
		err := s.run(ctx, w.follow)
		if errors.Is(err, ErrRevoked) {
			w.publish(EventRevoked, nil)
		}
		w.end(err)
		close(w.events)
	}()
	return w, nil
}

// Events returns the watch's channel. It holds only the latest event, so a slow receiver skips
// keys that are out of date, and delays nothing else. When the watch ends, a key that is still in
// use gets EventExpired or EventRevoked, and then the channel is closed.
func (w *Watch) Events() <-chan Event { return w.events }

// Report tells the daemon that the key could not be put to use, which makes the daemon unhealthy
// until Report(nil) or the end of the watch. It does not wait. A daemon that restarts is told again.
func (w *Watch) Report(problem error) { w.problem.set(problem) }

func (w *Watch) follow(ctx context.Context, stream *exchange, _ *isokexpb.Response) error {
	defer w.expire() // Without the stream, we could not hear of a revocation.
	stopReporting := w.problem.reportOn(stream)
	defer stopReporting()
	ticker := time.NewTicker(expiryCheckPeriod)
	defer ticker.Stop()

	for {
		select {
		case response := <-stream.responses:
			if err := stream.failure(response); err != nil {
				return err
			}
			if err := w.receive(response.GetEvent()); err != nil {
				return err
			}
		case <-ticker.C:
			if !w.expires.IsZero() && hasPassed(w.expires.Add(expiryGrace)) {
				w.expire()
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// hasPassed asks both clocks: the monotonic one stops while the machine is suspended, and the wall
// clock, which Round(0) selects, can be set back.
func hasPassed(deadline time.Time) bool {
	now := time.Now()
	return now.After(deadline) || now.Round(0).After(deadline)
}

func (w *Watch) receive(event *isokexpb.WatchEvent) error {
	if event == nil {
		return malformed("event")
	}
	switch event.Kind {
	case EventNew:
		return w.receiveKey(event)
	case EventExpired:
		w.expire()
	case EventRevoked:
		w.live = false // The caller is to get EventRevoked alone, with no EventExpired before it.
		return errorf(ErrRevoked, "the peer, or the right to share keys with it, was removed")
	}
	return nil
}

func (w *Watch) receiveKey(event *isokexpb.WatchEvent) error {
	key, err := parseKey(event.Key, w.length)
	if err != nil || len(event.Epoch) != keyIDSize {
		return malformed("event")
	}
	if bytes.Equal(event.Epoch, w.epoch[:]) {
		key.Wipe()
		return nil
	}
	copy(w.epoch[:], event.Epoch)
	w.expires = key.Expires
	w.publish(EventNew, key)
	return nil
}

func (w *Watch) expire() {
	if w.live {
		w.publish(EventExpired, nil)
	}
}

func (w *Watch) publish(kind EventKind, key *Key) {
	w.live = kind == EventNew
	takeUnread(w.events).Key.Wipe()
	w.events <- Event{Kind: kind, Epoch: w.epoch, Key: key}
}
