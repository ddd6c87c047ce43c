package isokex

import (
	"bytes"
	"testing"
)

func TestALabelledKeyIsTakenOnceAtEachHost(t *testing.T) {
	t.Parallel()
	alice, bob := linkedPair(t)
	ctx, options := testContext(t), KeyOptions{Label: "caf\u00e9\n1"}
	single, batch := must(alice.NewKey(ctx, "bob", options)), must(alice.NewKeys(ctx, "bob", 2, options))
	ids := [][]byte{batch[0].ID, batch[1].ID}
	for _, host := range []*daemon{bob, alice} {
		taken := append(must(host.TakeKeys(ctx, ids, "")), must(host.TakeKey(ctx, single.ID, "")))
		for i, made := range []*Key{batch[0], batch[1], single} {
			if !bytes.Equal(taken[i].Secret(), made.Secret()) || taken[i].Label != options.Label {
				t.Fatalf("%+v was made, and %+v taken", made, taken[i])
			}
			wantError(t, errorOf(host.GetKey(ctx, made.ID, "")), ErrNotFound)
		}
	}
}

func TestALabelThatTheDaemonIgnoredGivesNoKey(t *testing.T) {
	t.Parallel()
	ctx, options := testContext(t), KeyOptions{Label: "orders"}
	id, secret := filled('i', keyIDSize), filled('k', 32)
	for answer, method := range map[string]func(*Client) error{
		"key {id: " + id + " key: " + secret + "}": func(c *Client) error {
			return errorOf(c.NewKey(ctx, "bob", options))
		},
		"keys {runs {common {} ids: " + id + " keys: " + secret + "}}": func(c *Client) error {
			return errorOf(c.NewKeys(ctx, "bob", 1, options))
		},
	} {
		m := newMock(t)
		call := inBackground(func() (*Key, error) { return nil, method(m.Client) })
		m.greet("")
		m.answer(m.receive(), answer)
		wantError(t, next(t, call).err, ErrUnsupported)
	}
}

func TestATakeIsNotSentAgainWhenTheDaemonGoesAway(t *testing.T) {
	t.Parallel()
	m, ctx := newMock(t), testContext(t)
	call := inBackground(func() (*Key, error) { return m.TakeKey(ctx, make([]byte, keyIDSize), "") })
	m.greet("")
	if request := m.receive(); request.GetKeyTake() == nil {
		t.Fatalf("the client sent %v", request)
	}
	m.socket.Close()
	wantError(t, next(t, call).err, ErrDisconnected)
}
