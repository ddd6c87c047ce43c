package isokex

import (
	"bytes"
	"context"
	"math/rand"
	"testing"
)

func TestGarbageOnTheSocketFailsTheCallAndTheClientRecovers(t *testing.T) {
	t.Parallel()
	noise := make([]byte, 300)
	rand.New(rand.NewSource(1)).Read(noise)
	for name, garbage := range map[string][]byte{
		"an empty frame":       {0, 0, 0, 0},
		"too long a frame":     {0, 1, 0, 1},
		"another protocol":     []byte("HTTP/1.1 400 Bad Request\r\n"),
		"noise":                frameOf(noise),
		"an id never sent":     responseFrame(99, "done {}"),
		"id 0 without a cause": responseFrame(0, "done {}"),
	} {
		t.Run(name, func(t *testing.T) {
			m := newMock(t)
			call := callInBackground(testContext(t), m.Client, noop)
			m.accept()
			must(m.socket.Write(garbage))
			wantError(t, next(t, call).err, ErrProtocol)

			call = callInBackground(testContext(t), m.Client, noop)
			m.greet("")
			m.receive()
			must(m.socket.Write(garbage))
			wantError(t, next(t, call).err, ErrProtocol)

			call = callInBackground(testContext(t), m.Client, noop)
			m.greet("")
			m.answer(m.receive(), "done {}")
			wantError(t, next(t, call).err, nil)
		})
	}
}

func TestAnotherVersionOfTheAPIIsRefused(t *testing.T) {
	t.Parallel()
	m := newMock(t)
	call := callInBackground(testContext(t), m.Client, noop)
	m.accept()
	m.answer(m.receive(), "hello {version: 2}")
	wantError(t, next(t, call).err, ErrUnsupported)
}

func TestAnAnswerThatDoesNotFitItsRequestIsRefused(t *testing.T) {
	t.Parallel()
	id := bytes.Repeat([]byte{'i'}, keyIDSize)
	secret, idField := " key: "+filled('k', 32), " id: "+filled('i', keyIDSize)
	keys, ids := " keys: "+filled('k', 32), " ids: "+filled('i', keyIDSize)
	run := func(fields string) string { return "keys {runs {common {}" + fields + "}}" }
	for name, method := range map[string]struct {
		call    func(context.Context, *Client) error
		answers []string
	}{
		"NewKey": {
			func(ctx context.Context, c *Client) error { return errorOf(c.NewKey(ctx, "bob", KeyOptions{})) },
			[]string{"key {" + secret + "}", "key {" + idField + "}", "key {key: " + filled('k', 16) + idField + "}"},
		},
		"GetKey": {
			func(ctx context.Context, c *Client) error { return errorOf(c.GetKey(ctx, id, "")) },
			[]string{"key {" + secret + " id: " + filled('j', 16) + "}", `key {key: "short"` + idField + "}"},
		},
		"NewKeys": {
			func(ctx context.Context, c *Client) error { return errorOf(c.NewKeys(ctx, "bob", 1, KeyOptions{})) },
			[]string{
				"key {" + secret + idField + "}", "keys {}", "keys {runs {" + ids + keys + "}}", run(ids),
				run(ids + keys + ids + keys), run(` ids: ""` + keys), run(ids + " keys: " + filled('k', 16)),
			},
		},
		"GetKeys": {
			func(ctx context.Context, c *Client) error { return errorOf(c.GetKeys(ctx, [][]byte{id}, "")) },
			[]string{run(" ids: " + filled('j', 16) + keys), run(ids + keys + ids + keys)},
		},
		"Nike": {
			func(ctx context.Context, c *Client) error { return errorOf(c.Nike(ctx, "bob", Terms{})) },
			[]string{"key {" + secret + ` session: "short"}`, "key {" + secret + ` peer_fingerprint: "short"}`},
		},
		"Seal": {
			func(ctx context.Context, c *Client) error {
				_, _, err := c.Seal(ctx, "bob", Terms{}, 0)
				return err
			},
			[]string{"sealed {key {" + secret + "}}", `sealed {envelope: "e"}`},
		},
		"Open": {
			func(ctx context.Context, c *Client) error { return errorOf(c.Open(ctx, id, "", Terms{Length: 16})) },
			[]string{"key {}", "key {" + secret + "}"},
		},
		"Endorsement": {
			func(ctx context.Context, c *Client) error { return errorOf(c.Endorsement(ctx)) },
			[]string{`endorsement {name: "alice"}`},
		},
		"Initiate": {
			func(ctx context.Context, c *Client) error {
				return errorOf(c.Initiate(ctx, new(bytes.Buffer), "bob", Terms{}))
			},
			[]string{
				`step {message: "m"}`, "step {handle: 1}", "step {key {}}", "step {handle: 1 key {" + secret + "}}",
				"step {handle: 1 message: " + filled('m', maxMessageSize+1) + "}",
			},
		},
		"AddPeer": {
			func(ctx context.Context, c *Client) error { return errorOf(c.AddPeer(ctx, "card", PeerOptions{})) },
			[]string{`peer {name: "bob"}`},
		},
		"Card": {
			func(ctx context.Context, c *Client) error { return errorOf(c.Card(ctx, CardOptions{})) },
			[]string{"identity {}"},
		},
		"WatchGrant": {
			func(ctx context.Context, c *Client) error { return errorOf(c.WatchGrant(ctx, "bob", "")) },
			[]string{`grant {fingerprints: "short"}`},
		},
		"Watch": {
			func(ctx context.Context, c *Client) error { return errorOf(c.Watch(ctx, "bob", WatchOptions{})) },
			[]string{"event {kind: EXPIRED}"},
		},
		"ReleaseKey": {call: func(ctx context.Context, c *Client) error { return c.ReleaseKey(ctx, id, "") }},
		"Health":     {call: func(ctx context.Context, c *Client) error { return errorOf(c.Health(ctx)) }},
	} {
		for _, answer := range append(method.answers, "", "metrics {}") {
			m, ctx := newMock(t), testContext(t)
			call := inBackground(func() (*Key, error) { return nil, method.call(ctx, m.Client) })
			m.greet("")
			m.answer(m.receive(), answer)
			if err := next(t, call).err; !isAny(err, ErrProtocol) {
				t.Errorf("%s, answered by %.80q, gives %v", name, answer, err)
			}
		}
	}
}
