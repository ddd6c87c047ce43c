package isokex

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"isokex.invalid/isokex/isokexpb"
)

func wantSameSecret(t *testing.T, one, other *Key, length int) {
	t.Helper()
	if len(one.Secret()) != length || !bytes.Equal(one.Secret(), other.Secret()) {
		t.Fatalf("want the same %d bytes, got %x and %x", length, one.Secret(), other.Secret())
	}
}

func TestAKeyByIDIsSharedUntilItIsReleased(t *testing.T) {
	t.Parallel()
	ctx := testContext(t)
	alice, bob := linkedPair(t)
	made := must(alice.NewKey(ctx, "bob", KeyOptions{Service: "orders", Length: 48, TTL: time.Hour, Fresh: true}))
	got := must(bob.GetKey(ctx, made.ID, "orders"))
	wantSameSecret(t, made, got, 48)
	if !made.MadeHere || got.MadeHere || got.Peer != "alice" || !bytes.Equal(got.PeerFingerprint, made.OwnFingerprint) {
		t.Fatalf("made %+v, got %+v", made, got)
	}
	if life := time.Until(got.Expires); life > time.Hour || life < time.Hour-testPatience {
		t.Fatalf("the key has %v to live", life)
	}
	wantError(t, errorOf(bob.GetKey(ctx, made.ID, "another")), ErrNotFound)
	wantError(t, bob.ReleaseKey(ctx, made.ID, "orders"), nil)
	wantError(t, errorOf(bob.GetKey(ctx, made.ID, "orders")), ErrNotFound)
}

func TestNewKeyGivesUpOnAPeerAfterItsTimeout(t *testing.T) {
	t.Parallel()
	alice, bob := linkedPair(t, "--link-timeout", "10m")
	bob.freeze()
	_, err := alice.NewKey(testContext(t), "bob", KeyOptions{Timeout: 50 * time.Millisecond})
	if !isAny(err, ErrTimeout, ErrUnreachable) {
		t.Fatalf("got the error %v", err)
	}
}

func TestAKeyHasEveryFieldOfTheSchema(t *testing.T) {
	letters := func(letter string, size int) []byte { return bytes.Repeat([]byte(letter), size) }
	message := &isokexpb.Key{
		Key: letters("k", 32), Session: letters("s", 32), Id: letters("i", 16), Peer: "bob",
		PeerFingerprint: letters("p", 32), OwnFingerprint: letters("o", 32), Suite: "suite", Flow: FlowBCNP,
		Proven: ProvenBoth, ForwardSecrecy: true, Secrecy: StandingDisputed, Authentication: StandingClassical,
		Insecure: true, ExpiresInMs: 1000, MadeHere: true, Label: "label",
	}
	key := must(parseKey(message, 0))
	if !bytes.Equal(key.Secret(), message.Key) || !bytes.Equal(key.ID, message.Id) || key.Expires.IsZero() {
		t.Fatalf("got %+v", key)
	}
	checkedAbove := map[string]bool{"Key": true, "Id": true, "ExpiresInMs": true}
	theirs, ours := reflect.ValueOf(message).Elem(), reflect.ValueOf(key).Elem()
	for _, field := range reflect.VisibleFields(theirs.Type()) {
		if !field.IsExported() || checkedAbove[field.Name] {
			continue
		}
		got, want := ours.FieldByName(field.Name), theirs.FieldByName(field.Name)
		if !got.IsValid() || got.IsZero() || !reflect.DeepEqual(got.Interface(), want.Interface()) {
			t.Errorf("%s is %v, want %v", field.Name, got, want)
		}
	}
}

func TestValuesOutOfRangeDoNotFlatterAKey(t *testing.T) {
	key := must(parseKey(&isokexpb.Key{Key: make([]byte, 32), Secrecy: 99, Authentication: -1}, 0))
	if key.Secrecy != StandingUnknown || key.Authentication != StandingUnknown {
		t.Fatalf("got %+v", key)
	}
}

func TestNoWayOfPrintingAKeyDependsOnItsSecret(t *testing.T) {
	key := must(parseKey(&isokexpb.Key{Key: bytes.Repeat([]byte("k"), 32), Peer: "bob"}, 0))
	type unexported struct {
		value   Key
		pointer *Key
	}
	printed := func() (text string) {
		for _, value := range []any{key, *key, []*Key{key}, Event{Key: key}, unexported{*key, key}} {
			for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d"} {
				text += fmt.Sprintf(verb, value)
			}
			text += string(must(json.Marshal(value)))
		}
		return text
	}
	before := printed()
	copy(key.Secret(), "another secret")
	if after := printed(); after != before || !strings.Contains(after, "bob") {
		t.Fatalf("printed\n%s\nand then\n%s", before, after)
	}
}

func TestWipeErasesTheSecret(t *testing.T) {
	key := must(parseKey(&isokexpb.Key{Key: bytes.Repeat([]byte("k"), 32)}, 0))
	secret := key.Secret()
	key.Wipe()
	if key.Secret() != nil || !bytes.Equal(secret, make([]byte, 32)) {
		t.Fatalf("the key has %x, and its memory %x", key.Secret(), secret)
	}
}
