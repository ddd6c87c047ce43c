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
	}, nil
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
	return parseKey(response.GetKey(), options.Length)
}

// GetKey fetches a key by its id, until it expires or is released. A server that was handed the
// id must refuse the key if it is MadeHere.
func (c *Client) GetKey(ctx context.Context, id []byte, service string) (*Key, error) {
	pick := &isokexpb.PickKey{Id: id, Service: service}
	response, err := c.Call(ctx, &isokexpb.Request{Body: &isokexpb.Request_KeyGet{KeyGet: pick}})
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
