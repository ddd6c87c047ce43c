package isokex

import (
	"context"

	"isokex.invalid/isokex/isokexpb"
)

// CardOptions are the options of Card.
type CardOptions struct {
	Suite   string // By default, that of the host's first identity.
	Address string // HOST:PORT to put on the card.
}

// Card returns this host's card: the line of public keys that its peers give to AddPeer.
func (c *Client) Card(ctx context.Context, options CardOptions) (string, error) {
	get := &isokexpb.GetCard{Suite: options.Suite, Address: options.Address}
	response, err := c.Call(ctx, &isokexpb.Request{Body: &isokexpb.Request_Card{Card: get}})
	if err != nil {
		return "", err
	}
	card := response.GetIdentity().GetCard()
	if card == "" {
		return "", malformed("card")
	}
	return card, nil
}

// PeerOptions are the options of AddPeer.
type PeerOptions struct {
	Address    string // HOST:PORT, in place of the card's.
	SecondCard bool   // Keep the peer's present card too, while the peer replaces its key.
}

// A Peer is a host whose card the daemon trusts.
type Peer struct {
	Name        string
	Suite       string
	Fingerprint []byte
	Address     string
	FromRoster  bool
	Insecure    bool
}

// AddPeer trusts a card, and returns once the peer can be used. Only root and the daemon's own
// user may call it. Adding a card that is already there updates its address.
func (c *Client) AddPeer(ctx context.Context, card string, options PeerOptions) (Peer, error) {
	add := &isokexpb.AddPeer{Card: card, Address: options.Address, SecondCard: options.SecondCard}
	response, err := c.Call(ctx, &isokexpb.Request{Body: &isokexpb.Request_PeerAdd{PeerAdd: add}})
	if err != nil {
		return Peer{}, err
	}
	peer := response.GetPeer()
	if peer.GetName() == "" || len(peer.Fingerprint) != fingerprintSize {
		return Peer{}, malformed("peer")
	}
	return Peer{
		Name:        peer.Name,
		Suite:       peer.Suite,
		Fingerprint: peer.Fingerprint,
		Address:     peer.Address,
		FromRoster:  peer.FromRoster,
		Insecure:    peer.Insecure,
	}, nil
}

// Health is what the daemon says of itself.
type Health struct {
	Healthy  bool
	Problems []string // A sentence each.
	Warnings []string // A sentence each. They do not make the daemon unhealthy.
}

// Health asks whether the daemon is ready and well. An unhealthy daemon is not an error.
func (c *Client) Health(ctx context.Context) (Health, error) {
	response, err := c.Call(ctx, &isokexpb.Request{Body: &isokexpb.Request_Health{Health: &isokexpb.Empty{}}})
	if err != nil {
		return Health{}, err
	}
	health := response.GetHealth()
	if health == nil {
		return Health{}, malformed("report of its health")
	}
	return Health{Healthy: health.Healthy, Problems: health.Problems, Warnings: health.Warnings}, nil
}
