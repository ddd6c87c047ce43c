package isokex

import (
	"bytes"
	"context"
	"time"

	"isokex.invalid/isokex/isokexpb"
)

// KeyOptions are the options of NewKey and NewKeys.
type KeyOptions struct {
	Service string
	Length  int           // Of the secret: 16 to 64 bytes, by default 32.
	TTL     time.Duration // How long both daemons keep the key: by default five minutes.
	Fresh   bool          // Run a whole handshake for this one key. NewKeys then needs a count of 1.
	Label   string        // At most 256 bytes, bound into the key and returned with it at both ends.

	// Timeout is how long the daemon tries to reach the peer: by default 15 s. If it is shorter
	// than the context's time, a failure comes with the daemon's reason.
	Timeout time.Duration
}

func (o KeyOptions) request(peer string) (*isokexpb.NewKey, error) {
	if err := checkOptions(o.Length, o.TTL, o.Timeout); err != nil {
		return nil, err
	}
	return &isokexpb.NewKey{
		Peer:      peer,
		Service:   o.Service,
		Length:    uint32(o.Length),
		TtlMs:     milliseconds(o.TTL),
		Fresh:     o.Fresh,
		TimeoutMs: milliseconds32(o.Timeout),
		Label:     o.Label,
	}, nil
}

// parse checks a key that was made with these options.
func (o KeyOptions) parse(key *isokexpb.Key) (*Key, error) {
	// A daemon that does not know labels makes the key without one, and so returns none.
	if o.Label != "" && key.GetLabel() == "" {
		wipe(key.GetKey())
		return nil, errorf(ErrUnsupported, "the daemon is too old for labels; upgrade isokexd")
	}
	return parseKey(key, o.Length)
}

// NewKey makes a key with an id. Once it returns, the peer's GetKey finds the key by its ID.
func (c *Client) NewKey(ctx context.Context, peer string, options KeyOptions) (*Key, error) {
	request, err := options.request(peer)
	if err != nil {
		return nil, err
	}
	response, err := c.Call(ctx, &isokexpb.Request{Body: &isokexpb.Request_KeyNew{KeyNew: request}})
	if err != nil {
		return nil, err
	}
	if len(response.GetKey().GetId()) == 0 {
		return nil, malformed("key")
	}
	return options.parse(response.GetKey())
}

// GetKey fetches a key by its id, until it expires or is released. A server that was handed the
// id must refuse the key if it is MadeHere.
func (c *Client) GetKey(ctx context.Context, id []byte, service string) (*Key, error) {
	pick := &isokexpb.PickKey{Id: id, Service: service}
	return c.fetchKey(ctx, &isokexpb.Request{Body: &isokexpb.Request_KeyGet{KeyGet: pick}}, id)
}

// TakeKey is a GetKey that also erases this host's copy, so that of several callers exactly one
// gets the key. If ctx ends or the daemon goes away meanwhile, the key may be lost.
func (c *Client) TakeKey(ctx context.Context, id []byte, service string) (*Key, error) {
	pick := &isokexpb.PickKey{Id: id, Service: service}
	return c.fetchKey(ctx, &isokexpb.Request{Body: &isokexpb.Request_KeyTake{KeyTake: pick}}, id)
}

func (c *Client) fetchKey(ctx context.Context, request *isokexpb.Request, id []byte) (*Key, error) {
	response, err := c.Call(ctx, request)
	if err != nil {
		return nil, err
	}
	return parseFetchedKey(response.GetKey(), id)
}

func parseFetchedKey(key *isokexpb.Key, id []byte) (*Key, error) {
	if !bytes.Equal(key.GetId(), id) {
		return nil, malformed("key")
	}
	return parseKey(key, len(key.GetKey())) // Its maker chose the length.
}

// ReleaseKey has both daemons erase a key.
func (c *Client) ReleaseKey(ctx context.Context, id []byte, service string) error {
	pick := &isokexpb.PickKey{Id: id, Service: service}
	return c.release(ctx, &isokexpb.Request{Body: &isokexpb.Request_KeyRelease{KeyRelease: pick}})
}

func (c *Client) release(ctx context.Context, request *isokexpb.Request) error {
	response, err := c.Call(ctx, request)
	if err == nil && response.GetDone() == nil {
		return malformed("answer")
	}
	return err
}
