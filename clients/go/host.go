package isokex

import (
	"context"
	"time"

	"isokex.invalid/isokex/isokexpb"
)

// CardOptions are the options of Card.
type CardOptions struct {
	Suite   string // By default, the host's default suite.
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

	// EndorsedUntil is zero unless an authority vouches for the peer.
	EndorsedUntil time.Time
}

// AddPeer trusts a card, and returns once the peer can be used. Only root and the daemon's own
// user may call it. Adding a card that is already there updates its address.
func (c *Client) AddPeer(ctx context.Context, card string, options PeerOptions) (Peer, error) {
	add := &isokexpb.AddPeer{Card: card, Address: options.Address, SecondCard: options.SecondCard}
	return c.askForPeer(ctx, &isokexpb.Request{Body: &isokexpb.Request_PeerAdd{PeerAdd: add}})
}

// Endorsement returns this host's card as `isokex endorse` signed it, for its peers to give to
// IntroducePeer. It is public. It is in one of the suites, or with none in the default suite.
func (c *Client) Endorsement(ctx context.Context, suites ...string) ([]byte, error) {
	get := &isokexpb.GetEndorsement{Suites: suites}
	response, err := c.Call(ctx, &isokexpb.Request{Body: &isokexpb.Request_Endorsement{Endorsement: get}})
	if err != nil {
		return nil, err
	}
	data := response.GetEndorsement().GetData()
	if len(data) == 0 {
		return nil, malformed("endorsement")
	}
	return data, nil
}

// IntroducePeer has the daemon check another host's endorsement, and remember that host until it
// restarts or needs the room. The users of any service may call it.
func (c *Client) IntroducePeer(ctx context.Context, endorsement []byte) (Peer, error) {
	body := &isokexpb.Request_PeerIntroduce{PeerIntroduce: &isokexpb.Endorsement{Data: endorsement}}
	return c.askForPeer(ctx, &isokexpb.Request{Body: body})
}

func (c *Client) askForPeer(ctx context.Context, request *isokexpb.Request) (Peer, error) {
	response, err := c.Call(ctx, request)
	if err != nil {
		return Peer{}, err
	}
	peer := response.GetPeer()
	if peer.GetName() == "" || len(peer.Fingerprint) != fingerprintSize {
		return Peer{}, malformed("peer")
	}
	return Peer{
		Name:          peer.Name,
		Suite:         peer.Suite,
		Fingerprint:   peer.Fingerprint,
		Address:       peer.Address,
		FromRoster:    peer.FromRoster,
		Insecure:      peer.Insecure,
		EndorsedUntil: unixTime(peer.EndorsedUntil),
	}, nil
}

// unixTime gives the zero time for 0, which in the API means none.
func unixTime(seconds uint64) time.Time {
	if seconds == 0 {
		return time.Time{}
	}
	return time.Unix(int64(seconds), 0)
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
