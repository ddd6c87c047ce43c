package isokex

import (
	"context"
	"encoding/hex"
	"os"
	"path/filepath"
	"reflect"
	"syscall"
	"testing"
)

var unconfirmed = Grant{Interrupted: true}

func confirmed(cards ...[]byte) Grant { return Grant{Confirmed: true, Fingerprints: cards} }

func wantGrant(t *testing.T, watch *GrantWatch, want Grant) {
	t.Helper()
	if got := next(t, watch.Grants()); !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v; the watch's error is %v", got, want, watch.Err())
	}
}

func wantGrantEnd(t *testing.T, watch *GrantWatch, reason error) {
	t.Helper()
	wantGrant(t, watch, Grant{})
	wantError(t, watch.Err(), reason)
}

// watchedGrant returns alice's watch of bob, once it has confirmed his card.
func watchedGrant(t *testing.T) (alice, bob *daemon, card []byte, watch *GrantWatch) {
	alice, bob = linkedPair(t)
	card = bob.status().Identities[0].Fingerprint
	watch = must(alice.WatchGrant(testContext(t), "bob", "orders"))
	wantGrant(t, watch, confirmed(card))
	return alice, bob, card, watch
}

func TestAGrantFollowsThePeersCardsUntilThePeerIsRemoved(t *testing.T) {
	t.Parallel()
	alice, bob, old, watch := watchedGrant(t)
	bob.run("identity", "rotate")
	fresh := alice.trust(bob, PeerOptions{SecondCard: true}).Fingerprint
	if grant := next(t, watch.Grants()); !grant.HasCard(old) || !grant.HasCard(fresh) || grant.HasCard(nil) {
		t.Fatalf("got %+v", grant)
	}
	alice.run("peer", "remove", "bob", "--fingerprint", hex.EncodeToString(old))
	wantGrant(t, watch, confirmed(fresh))
	alice.run("peer", "remove", "bob")
	wantGrant(t, watch, unconfirmed)
	wantGrantEnd(t, watch, ErrRevoked)
	wantError(t, errorOf(alice.WatchGrant(testContext(t), "bob", "orders")), ErrNotFound)
}

func TestAGrantIsUnconfirmedWhileTheDaemonIsAway(t *testing.T) {
	t.Parallel()
	alice, _, card, watch := watchedGrant(t)
	for _, end := range []func(){alice.stop, alice.kill} {
		end()
		wantGrant(t, watch, unconfirmed)
		alice.start()
		wantGrant(t, watch, confirmed(card))
	}
}

func TestASlowReceiverStillLearnsThatTheDaemonWasLost(t *testing.T) {
	w := &GrantWatch{grants: make(chan Grant, 1)}
	for _, grant := range []Grant{confirmed(), unconfirmed, confirmed(), confirmed()} {
		w.publish(grant)
	}
	wantGrant(t, w, Grant{Confirmed: true, Interrupted: true})
}

func TestWhatChangedWhileTheDaemonWasAwayRevokesAGrant(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(alice *daemon){
		"the peer is gone": forgetBob,
		"the policy refuses": func(alice *daemon) {
			alice.configure("[service orders]\npeers = carol\n")
		},
		"the peer has another card": func(alice *daemon) {
			forgetBob(alice)
			card := must(newDaemon(alice.t, "bob").start().Card(testContext(alice.t), CardOptions{}))
			wantError(alice.t, os.WriteFile(filepath.Join(alice.folder, "roster"), []byte(card), 0o600), nil)
			alice.configure("[daemon]\nroster = roster\n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			alice, _, _, watch := watchedGrant(t)
			alice.stop()
			wantGrant(t, watch, unconfirmed)
			change(alice)
			alice.start()
			wantGrantEnd(t, watch, ErrRevoked)
		})
	}
}

func forgetBob(alice *daemon) {
	wantError(alice.t, os.Remove(filepath.Join(alice.folder, "state/bob.peer")), nil)
}

func TestAGrantWithoutAPeerFollowsTheService(t *testing.T) {
	t.Parallel()
	alice := newDaemon(t, "alice").start()
	watch := must(alice.WatchGrant(testContext(t), "", "orders"))
	wantGrant(t, watch, confirmed())
	alice.stop()
	wantGrant(t, watch, unconfirmed)
	alice.start()
	wantGrant(t, watch, confirmed())
	alice.configure("[daemon]\nallow-unlisted-services = no\n")
	alice.signal(syscall.SIGHUP)
	wantGrant(t, watch, unconfirmed)
	wantGrantEnd(t, watch, ErrRevoked)
}

func TestAGrantWatchThatIsAcceptedAfterItsCallerLeftIsEnded(t *testing.T) {
	t.Parallel()
	m := newMock(t)
	ctx, cancel := context.WithCancel(context.Background())
	call := inBackground(func() (*Key, error) { return nil, errorOf(m.WatchGrant(ctx, "", "")) })
	m.greet("")
	request := m.receive()
	cancel()
	wantError(t, next(t, call).err, context.Canceled)
	for i := 0; i < 5; i++ {
		m.answer(request, "grant {}")
	}
	if sent := m.receive(); sent.GetUnwatch().GetWatch() != request.Id {
		t.Fatalf("the client sent %v", sent)
	}
}
