package isokex

import (
	"bytes"
	"context"
	"time"

	"isokex.invalid/isokex/isokexpb"
)

// A Grant is the state of the caller's right to share keys with a peer.
type Grant struct {
	// Confirmed is true while the daemon vouches for the right. It is false while the daemon is
	// lost, and once the watch has ended.
	Confirmed bool

	// Interrupted is true if the right was unconfirmed at any time since the last Grant that the
	// caller received. The caller must then erase the keys that it keeps for later use.
	Interrupted bool

	// Fingerprints are those of the peer's cards. There are none unless the right is Confirmed,
	// and the watch names a peer. A name that an authority may vouch for has none until it is met.
	Fingerprints [][]byte

	// EndorsedUntil is when an endorsed peer's right ends, as last told. It is zero for any other.
	EndorsedUntil time.Time

	// UsesEndorsements is true if this host has an authority or an endorsement. If not, it refuses
	// a handshake from InitiateEndorsed.
	UsesEndorsements bool
}

// HasCard reports whether the fingerprint is among g.Fingerprints. A key whose PeerFingerprint
// is not must start nothing new.
func (g Grant) HasCard(fingerprint []byte) bool {
	for _, card := range g.Fingerprints {
		if bytes.Equal(card, fingerprint) {
			return true
		}
	}
	return false
}

// A GrantWatch follows the right to share keys with a peer.
type GrantWatch struct {
	ending
	grants chan Grant

	// The fingerprints last confirmed, as strings since the caller may change the slices that it
	// was given. Only the watch's goroutine uses them.
	cards []string
}

// WatchGrant follows the caller's right to share keys with the peer in a service, until ctx ends,
// so that a program can close its connections when that right ends. If peer is empty, it follows
// only the right to use the service. It fails if the caller has no such right now.
//
// The watch goes on when the daemon restarts. It ends with ErrRevoked if the right ends, or if the
// peer loses every card that it had, even while the daemon was away.
func (c *Client) WatchGrant(ctx context.Context, peer, service string) (*GrantWatch, error) {
	w := &GrantWatch{grants: make(chan Grant, 1)}
	watch := &isokexpb.WatchGrant{Peer: peer, Service: service}
	s := &subscription{
		client:  c,
		request: &isokexpb.Request{Body: &isokexpb.Request_WatchGrant{WatchGrant: watch}},
		accepts: isGrant,
	}
	if err := s.open(ctx); err != nil {
		return nil, err
	}
	go func() {
		w.end(s.run(ctx, w.follow))
		close(w.grants)
	}()
	return w, nil
}

// Grants returns the watch's channel, which gets a Grant at once and another at each change. It
// holds only the latest, so a slow receiver delays nothing else. It is closed when the watch ends.
func (w *GrantWatch) Grants() <-chan Grant { return w.grants }

func isGrant(response *isokexpb.Response) bool {
	grant := response.GetGrant()
	for _, fingerprint := range grant.GetFingerprints() {
		if len(fingerprint) != fingerprintSize {
			return false
		}
	}
	return grant != nil
}

func (w *GrantWatch) follow(ctx context.Context, stream *exchange, first *isokexpb.Response) error {
	if !w.keepsACard(first.GetGrant()) {
		return errorf(ErrRevoked, "the peer lost all of its cards while the daemon was away")
	}
	w.confirm(first.GetGrant())
	defer w.publish(Grant{Interrupted: true})

	for {
		select {
		case response := <-stream.responses:
			if err := stream.failure(response); err != nil {
				return err
			}
			if !isGrant(response) {
				return malformed("grant")
			}
			w.confirm(response.GetGrant())
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (w *GrantWatch) keepsACard(grant *isokexpb.Grant) bool {
	next := Grant{Fingerprints: grant.Fingerprints}
	for _, card := range w.cards {
		if next.HasCard([]byte(card)) {
			return true
		}
	}
	return len(w.cards) == 0
}

func (w *GrantWatch) confirm(grant *isokexpb.Grant) {
	w.cards = nil
	for _, fingerprint := range grant.Fingerprints {
		w.cards = append(w.cards, string(fingerprint))
	}
	w.publish(Grant{
		Confirmed:        true,
		Fingerprints:     grant.Fingerprints,
		EndorsedUntil:    unixTime(grant.EndorsedUntil),
		UsesEndorsements: grant.UsesEndorsements,
	})
}

func (w *GrantWatch) publish(grant Grant) {
	if takeUnread(w.grants).Interrupted {
		grant.Interrupted = true
	}
	w.grants <- grant
}
