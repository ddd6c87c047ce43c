package isokex

import (
	"bytes"
	"errors"
	"testing"
	"time"
)

func TestABatchIsMadeFetchedInAnyOrderAndReleasedWhole(t *testing.T) {
	t.Parallel()
	alice, bob := linkedPair(t)
	ctx, options := testContext(t), KeyOptions{Service: "orders", Length: 64, TTL: time.Hour}
	made := must(alice.NewKeys(ctx, "bob", MaxBatch, options))
	var ids [][]byte
	for i := range made {
		ids = append(ids, made[MaxBatch-1-i].ID)
	}
	for i, key := range must(bob.GetKeys(ctx, ids, "orders")) {
		twin := made[MaxBatch-1-i]
		if len(key.Secret()) != 64 || !bytes.Equal(key.Secret(), twin.Secret()) || key.Peer != "alice" ||
			key.MadeHere || !twin.MadeHere || time.Until(key.Expires) < time.Hour/2 {
			t.Fatalf("key %d is %+v, and its twin is %+v", i, key, twin)
		}
	}

	wantError(t, bob.ReleaseKey(ctx, ids[2], "orders"), nil)
	for _, err := range []error{errorOf(bob.GetKeys(ctx, ids, "orders")), bob.ReleaseKeys(ctx, ids, "orders")} {
		var failure *Error
		if !errors.As(err, &failure) || failure.Code != ErrNotFound || failure.Position != 3 {
			t.Errorf("a batch whose third key is gone gives %#v", err)
		}
	}
	wantError(t, bob.ReleaseKeys(ctx, ids[3:], "orders"), nil)
	alice.awaitCounter("keys", 2)
}

func TestABatchOutOfRangeIsRefusedWithoutADaemon(t *testing.T) {
	t.Parallel()
	m, ctx := newMock(t), testContext(t)
	wantError(t, errorOf(m.NewKeys(ctx, "bob", -1, KeyOptions{})), ErrInvalid)
	wantError(t, errorOf(m.NewKeys(ctx, "bob", MaxBatch+1, KeyOptions{})), ErrLimit)
	wantError(t, errorOf(m.GetKeys(ctx, nil, "")), ErrInvalid)
	wantError(t, m.ReleaseKeys(ctx, make([][]byte, MaxBatch+1), ""), ErrLimit)
}
