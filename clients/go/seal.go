package isokex

import (
	"context"
	"time"

	"isokex.invalid/isokex/isokexpb"
)

// Seal makes a key for the peer, and the public envelope from which Open gets it. It needs no
// network. The envelope opens for the time ttl, or for ever if that is 0.
//
// The key has no forward secrecy, and the envelope can be replayed. It stops opening when the peer
// retires its identity, or removes or blocks this host, so it is no place for backups.
func (c *Client) Seal(ctx context.Context, peer string, terms Terms, ttl time.Duration) (*Key, []byte, error) {
	encoded, err := terms.encode()
	if err == nil {
		err = checkOptions(0, ttl)
	}
	if err != nil {
		return nil, nil, err
	}
	seal := &isokexpb.Seal{Peer: peer, Terms: encoded, TtlMs: milliseconds(ttl)}
	response, err := c.Call(ctx, &isokexpb.Request{Body: &isokexpb.Request_Seal{Seal: seal}})
	if err != nil {
		return nil, nil, err
	}
	sealed := response.GetSealed()
	if len(sealed.GetEnvelope()) == 0 {
		return nil, nil, malformed("envelope")
	}
	key, err := parseKey(sealed.Key, terms.Length)
	if err != nil {
		return nil, nil, err
	}
	return key, sealed.Envelope, nil
}

// Open gets the key in an envelope, any number of times, at any host that has the recipient's
// identity. It accepts only senders that match peer, as Respond does. If terms.Length is 0, the key
// has the length that its sender chose.
func (c *Client) Open(ctx context.Context, envelope []byte, peer string, terms Terms) (*Key, error) {
	encoded, err := terms.encode()
	if err != nil {
		return nil, err
	}
	open := &isokexpb.Open{Envelope: envelope, Peer: peer, Terms: encoded}
	response, err := c.Call(ctx, &isokexpb.Request{Body: &isokexpb.Request_Open{Open: open}})
	if err != nil {
		return nil, err
	}
	if terms.Length == 0 {
		terms.Length = len(response.GetKey().GetKey())
	}
	return parseKey(response.GetKey(), terms.Length)
}
