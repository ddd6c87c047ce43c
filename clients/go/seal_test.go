package isokex

import (
	"bytes"
	"testing"
	"time"
)

func TestASealedKeyOpensAfterARestartWithTheSendersLength(t *testing.T) {
	t.Parallel()
	alice, bob := linkedPair(t)
	ctx, terms := testContext(t), Terms{Service: "queue", Context: []byte("orders")}
	bob.stop()
	sent, envelope, err := alice.Seal(ctx, "bob", Terms{Service: "queue", Context: terms.Context, Length: 48}, time.Hour)
	wantError(t, err, nil)
	bob.start()

	key := must(bob.Open(ctx, envelope, "al*", terms))
	if len(key.Secret()) != 48 || !bytes.Equal(key.Secret(), sent.Secret()) || key.Peer != "alice" ||
		key.Flow != FlowSeal || key.ForwardSecrecy || time.Until(key.Expires) < time.Hour/2 {
		t.Fatalf("%+v was sealed, and %+v opened", sent, key)
	}
	wantError(t, errorOf(bob.Open(ctx, envelope, "carol", terms)), ErrDenied)
	wantError(t, errorOf(bob.Open(ctx, envelope, "", Terms{Service: "queue"})), ErrHandshakeFailed)
	_, _, err = alice.Seal(ctx, "bob", terms, -time.Second)
	wantError(t, err, ErrInvalid)
}
