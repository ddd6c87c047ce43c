package isokex

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"isokex.invalid/isokex/isokexpb"
)

func wantEvent(t *testing.T, watch *Watch, kind EventKind) Event {
	t.Helper()
	event := next(t, watch.Events())
	if event.Kind != kind {
		t.Fatalf("got %v, want %v; the watch's error is %v", event.Kind, kind, watch.Err())
	}
	return event
}

func wantEnd(t *testing.T, watch *Watch, reason error) {
	t.Helper()
	wantEvent(t, watch, Event{}.Kind)
	wantError(t, watch.Err(), reason)
}

// watchWithKey has both hosts watch each other, and returns alice's watch once it has given a key.
func watchWithKey(ctx context.Context, t *testing.T, alice, bob *daemon) (*Watch, Event) {
	must(bob.Watch(testContext(t), "alice", WatchOptions{}))
	watch := must(alice.Watch(ctx, "bob", WatchOptions{}))
	return watch, wantEvent(t, watch, EventNew)
}

// mockWatch returns a watch that the mock has accepted, and its request.
func mockWatch(ctx context.Context, m *mock, limits string) (watch *Watch, request *isokexpb.Request) {
	accepted := inBackground(func() (_ *Key, err error) {
		watch, err = m.Watch(ctx, "bob", WatchOptions{})
		return nil, err
	})
	m.greet(limits)
	request = m.receive()
	m.answer(request, "done {}")
	wantError(m.t, next(m.t, accepted).err, nil)
	return watch, request
}

func newKeyEvent(epoch byte, life time.Duration) string {
	return fmt.Sprintf("event {kind: NEW epoch: %s key {key: %s expires_in_ms: %d}}",
		filled(epoch, keyIDSize), filled('k', 32), life.Milliseconds())
}

func TestBothEndsGetTheSameRotatingKeys(t *testing.T) {
	t.Parallel()
	ctx := testContext(t)
	alice, bob := linkedPair(t)
	options := WatchOptions{Service: "tunnel", Every: 100 * time.Millisecond, Length: 16}
	ours, theirs := must(alice.Watch(ctx, "bob", options)), must(bob.Watch(ctx, "alice", options))
	unmatched := make(map[[keyIDSize]byte]*Key)
	for matched := 0; matched < 3; {
		var event Event
		select {
		case event = <-ours.Events():
		case event = <-theirs.Events():
		}
		wantError(t, ctx.Err(), nil)
		if earlier := unmatched[event.Epoch]; event.Kind == EventNew && earlier != nil {
			wantSameSecret(t, earlier, event.Key, 16)
			matched++
		} else if event.Kind == EventNew {
			unmatched[event.Epoch] = event.Key
		}
	}
}

func TestWatchFailsIfTheDaemonRefusesIt(t *testing.T) {
	t.Parallel()
	wantError(t, errorOf(newDaemon(t, "alice").start().Watch(testContext(t), "bob", WatchOptions{})), ErrNotFound)
}

func TestAWatchExpiresItsKeyAndGoesOnAcrossRestarts(t *testing.T) {
	t.Parallel()
	alice, bob := linkedPair(t)
	alice.Patience = -1
	watch, last := watchWithKey(testContext(t), t, alice, bob)
	for _, end := range []func(){alice.stop, alice.kill} {
		end()
		if expired := wantEvent(t, watch, EventExpired); expired.Epoch != last.Epoch {
			t.Fatalf("epoch %x expired, want %x", expired.Epoch, last.Epoch)
		}
		alice.start()
		last = wantEvent(t, watch, EventNew)
	}
}

func TestRemovingThePeerRevokesTheKey(t *testing.T) {
	t.Parallel()
	alice, bob := linkedPair(t)
	watch, _ := watchWithKey(testContext(t), t, alice, bob)
	alice.run("peer", "remove", "bob")
	wantEvent(t, watch, EventRevoked)
	wantEnd(t, watch, ErrRevoked)
}

func TestCancellingAWatchOrClosingItsClientExpiresTheKey(t *testing.T) {
	t.Parallel()
	alice, bob := linkedPair(t)
	ctx, cancel := context.WithCancel(context.Background())
	watch, _ := watchWithKey(ctx, t, alice, bob)
	alice.awaitCounter("watchers", 1)
	cancel()
	wantEvent(t, watch, EventExpired)
	wantEnd(t, watch, context.Canceled)
	alice.awaitCounter("watchers", 0)

	watch, _ = watchWithKey(testContext(t), t, alice, bob)
	alice.Close()
	wantEvent(t, watch, EventExpired)
	wantEnd(t, watch, ErrClosed)
}

func TestAReportedProblemShowsInHealthEvenAfterARestart(t *testing.T) {
	t.Parallel()
	ctx := testContext(t)
	alice, bob := linkedPair(t)
	watch, _ := watchWithKey(ctx, t, alice, bob)
	isListed := func() bool {
		return strings.Contains(strings.Join(must(alice.Health(ctx)).Problems, "\n"), "no tunnel")
	}
	watch.Report(errors.New("no tunnel \xff\x00" + strings.Repeat("é", 50000)))
	until(t, "health lists the problem", isListed)
	alice.stop()
	wantEvent(t, watch, EventExpired)
	alice.start()
	until(t, "health lists the problem again", isListed)
	watch.Report(nil)
	until(t, "the problem is gone", func() bool { return !isListed() })
}

func TestAKeyExpiresWhenTheDaemonSaysSoOrFallsSilent(t *testing.T) {
	t.Parallel()
	m := newMock(t)
	watch, request := mockWatch(testContext(t), m, "")
	m.answer(request, newKeyEvent('a', time.Hour))
	wantEvent(t, watch, EventNew)
	m.answer(request, "event {kind: EXPIRED}")
	wantEvent(t, watch, EventExpired)

	m.answer(request, newKeyEvent('b', 100*time.Millisecond))
	key := wantEvent(t, watch, EventNew).Key
	wantEvent(t, watch, EventExpired)
	if early := time.Until(key.Expires); early > 0 {
		t.Fatalf("the key expired %v early", early)
	}
}

func TestAWatchWaitsOutABusyDaemonAndSkipsTheEpochThatItHasSeen(t *testing.T) {
	t.Parallel()
	m := newMock(t)
	watch, request := mockWatch(testContext(t), m, "")
	m.answer(request, newKeyEvent('a', time.Hour))
	wantEvent(t, watch, EventNew)
	m.socket.Close()
	wantEvent(t, watch, EventExpired)

	m.greet("")
	m.answer(m.receive(), "error {code: BUSY}")
	request = m.receive()
	m.answer(request, "done {}")
	m.answer(request, newKeyEvent('a', time.Hour))
	m.answer(request, "event {kind: 99}")
	// Had the watch given that key again, the loss of this stream would expire it.
	m.answer(request, "error {code: INTERNAL}")
	wantEnd(t, watch, ErrInternal)
}

func TestAnUnreadWatchBlocksNothingAndKeepsItsLatestEvent(t *testing.T) {
	t.Parallel()
	m := newMock(t)
	watch, request := mockWatch(testContext(t), m, "")
	for i := 0; i < 2000; i++ {
		m.answer(request, newKeyEvent('a'+byte(i%2), time.Hour))
	}
	m.answer(request, newKeyEvent('z', time.Hour))
	// A watch queues at most one response, so two more show that it has handled the last key.
	m.answer(request, "event {}")
	m.answer(request, "event {}")
	call := callInBackground(testContext(t), m.Client, noop)
	m.answer(m.receive(), "done {}")
	wantError(t, next(t, call).err, nil)
	if event := wantEvent(t, watch, EventNew); event.Epoch[0] != 'z' || event.Key.Secret()[0] != 'k' {
		t.Fatalf("got the epoch %q", event.Epoch)
	}
}

func TestAMalformedEventEndsTheWatch(t *testing.T) {
	t.Parallel()
	for _, event := range []string{
		"done {}",
		"event {kind: NEW epoch: " + filled('e', keyIDSize) + "}",
		`event {kind: NEW epoch: "short" key {key: ` + filled('k', 32) + "}}",
	} {
		m := newMock(t)
		watch, request := mockWatch(testContext(t), m, "")
		m.answer(request, event)
		wantEnd(t, watch, ErrProtocol)
		if sent := m.receive(); sent.GetUnwatch().GetWatch() != request.Id {
			t.Fatalf("the client sent %v", sent)
		}
	}
}

func TestAWatchCountsAgainstTheLimitUnlessTheDaemonSaysOtherwise(t *testing.T) {
	t.Parallel()
	for limits, wantInFlight := range map[string]int{
		"max_in_flight: 3 watches_are_extra: true": 3,
		"max_in_flight: 3":                         2,
		"max_in_flight: 1":                         1,
	} {
		m, ctx := newMock(t), testContext(t)
		mockWatch(ctx, m, limits)
		inFlight := 0
		for ; currentConnection(m.Client).hasRoom(); inFlight++ {
			callInBackground(ctx, m.Client, noop)
			m.receive()
		}
		if inFlight != wantInFlight {
			t.Errorf("with %s, the client sends %d calls at once, want %d", limits, inFlight, wantInFlight)
		}
	}
}
