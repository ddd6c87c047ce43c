package isokex

import (
	"context"
	"io"

	"isokex.invalid/isokex/isokexpb"
)

// Terms are what both ends of a handshake must agree on. All of them are bound into the key.
type Terms struct {
	Flow    Flow // Nike, Seal and Open ignore it.
	Service string
	Context []byte // Any public bytes, such as the name of the application's protocol.
	Length  int    // Of the secret: 16 to 64 bytes, by default 32.
}

func (t Terms) encode() (*isokexpb.Terms, error) {
	encoded := &isokexpb.Terms{Flow: t.Flow, Service: t.Service, Context: t.Context, Length: uint32(t.Length)}
	return encoded, checkOptions(t.Length)
}

// Initiate runs a handshake with the peer over the stream, at whose other end is Respond,
// `isokex respond` or isokex_handshake(). It reads nothing past the handshake's last message.
//
// Only ctx limits the wait for the other side, so give it a deadline. After a failure, close the
// stream, and do not tell the other side why. If ctx ends during a Read or a Write, the stream's
// deadline is set in the past; without a SetDeadline method, that operation goes on until the
// stream is closed.
func (c *Client) Initiate(ctx context.Context, stream io.ReadWriter, peer string, terms Terms) (*Key, error) {
	return c.initiate(ctx, stream, &isokexpb.Initiate{Peer: peer}, terms)
}

// InitiateEndorsed is Initiate with a peer that may know this host by its endorsement alone. The
// argument endorsement is the peer's, if it came over the same stream, and otherwise nil. The daemon
// remembers it only if the handshake completes.
func (c *Client) InitiateEndorsed(
	ctx context.Context, stream io.ReadWriter, peer string, terms Terms, endorsement []byte,
) (*Key, error) {
	return c.initiate(ctx, stream, &isokexpb.Initiate{Peer: peer, Endorsed: true, Endorsement: endorsement}, terms)
}

func (c *Client) initiate(
	ctx context.Context, stream io.ReadWriter, initiate *isokexpb.Initiate, terms Terms,
) (*Key, error) {
	encoded, err := terms.encode()
	if err != nil {
		return nil, err
	}
	initiate.Terms = encoded
	return c.relay(ctx, stream, &isokexpb.Request{Body: &isokexpb.Request_Initiate{Initiate: initiate}}, terms.Length)
}

// Respond is the other end of Initiate, and treats ctx and the stream in the same way. It accepts
// only initiators that match peer, which is a name or a shell pattern such as "web-*". If peer is
// empty, it accepts any that the service allows.
func (c *Client) Respond(ctx context.Context, stream io.ReadWriter, peer string, terms Terms) (*Key, error) {
	return c.RespondEndorsed(ctx, stream, peer, terms, nil)
}

// RespondEndorsed is Respond with the initiator's endorsement, which came over the same stream.
func (c *Client) RespondEndorsed(
	ctx context.Context, stream io.ReadWriter, peer string, terms Terms, endorsement []byte,
) (*Key, error) {
	encoded, err := terms.encode()
	if err != nil {
		return nil, err
	}
	message, err := receiveMessage(ctx, stream)
	if err != nil {
		return nil, err
	}
	respond := &isokexpb.Respond{Message: message, Peer: peer, Terms: encoded, Endorsement: endorsement}
	return c.relay(ctx, stream, &isokexpb.Request{Body: &isokexpb.Request_Respond{Respond: respond}}, terms.Length)
}

// Nike derives a key from the two hosts' long-term keys. It needs no messages, and has no forward
// secrecy: the same terms always give the same key.
func (c *Client) Nike(ctx context.Context, peer string, terms Terms) (*Key, error) {
	encoded, err := terms.encode()
	if err != nil {
		return nil, err
	}
	nike := &isokexpb.Nike{Peer: peer, Terms: encoded}
	response, err := c.Call(ctx, &isokexpb.Request{Body: &isokexpb.Request_Nike{Nike: nike}})
	if err != nil {
		return nil, err
	}
	return parseKey(response.GetKey(), terms.Length)
}

// relay sends the request that opens a handshake, and then carries messages between the daemon
// and the stream until there is a key.
func (c *Client) relay(ctx context.Context, stream io.ReadWriter, opening *isokexpb.Request, length int) (*Key, error) {
	opened, response, err := c.start(ctx, opening)
	if err != nil {
		return nil, err
	}
	// A handle is valid only on the connection that got it, so later steps must not reconnect.
	connection, step := opened.connection, response.GetStep()
	defer func() { connection.cancelHandshake(step.GetHandle()) }()

	for {
		if !isWellFormed(step) {
			return nil, malformed("step of the handshake")
		}
		if err := sendMessage(ctx, stream, step.Message); err != nil {
			return nil, err
		}
		if step.Key != nil {
			return parseKey(step.Key, length)
		}
		message, err := receiveMessage(ctx, stream)
		if err != nil {
			return nil, err
		}
		advance := &isokexpb.Advance{Handle: step.Handle, Message: message}
		response, err := connection.call(ctx, &isokexpb.Request{Body: &isokexpb.Request_Advance{Advance: advance}})
		if err != nil {
			return nil, err
		}
		step = response.GetStep()
	}
}

func isWellFormed(step *isokexpb.Step) bool {
	if len(step.GetMessage()) > maxMessageSize {
		return false
	}
	if step.GetKey() != nil {
		return step.Handle == 0
	}
	return step.GetHandle() != 0 && len(step.Message) > 0
}
