package isokex

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"isokex.invalid/isokex/isokexpb"
)

var noop = &isokexpb.Request{Body: &isokexpb.Request_Noop{Noop: &isokexpb.Empty{}}}

func callInBackground(ctx context.Context, client *Client, request *isokexpb.Request) <-chan outcome {
	return inBackground(func() (*Key, error) {
		_, err := client.Call(ctx, request)
		return nil, err
	})
}

func currentConnection(client *Client) *connection {
	client.mutex.Lock()
	defer client.mutex.Unlock()
	return client.connection
}

func TestManyGoroutinesShareOneConnectionWithinTheDaemonsLimit(t *testing.T) {
	t.Parallel()
	ctx := testContext(t)
	alice, bob := linkedPair(t, "--max-requests", "2")
	var calls []<-chan outcome
	for i := 0; i < 200; i++ {
		length := minKeyLength + i%49
		calls = append(calls, inBackground(func() (*Key, error) {
			return alice.NewKey(ctx, "bob", KeyOptions{Length: length})
		}))
	}
	for _, call := range calls {
		made := next(t, call)
		wantError(t, made.err, nil)
		if !bytes.Equal(made.key.Secret(), must(bob.GetKey(ctx, made.key.ID, "")).Secret()) {
			t.Fatal("the two ends have different keys")
		}
	}
	if busy, connections := alice.counter("busy"), alice.counter("connections"); busy != 0 || connections != 1 {
		t.Fatalf("%d requests were refused as busy, on %d connections", busy, connections)
	}
}

func TestACallWaitsForTheDaemonToStartAndToRestart(t *testing.T) {
	t.Parallel()
	alice := newDaemon(t, "alice")
	alice.Patience = testPatience
	for _, end := range []func(){alice.stop, alice.kill, alice.stop} {
		call := callInBackground(testContext(t), alice.Client, noop)
		alice.start()
		wantError(t, next(t, call).err, nil)
		connection := currentConnection(alice.Client)
		end()
		next(t, connection.lost)
	}
}

func TestWithoutADaemonACallEndsWithItsPatienceOrItsContext(t *testing.T) {
	t.Parallel()
	socket := newDaemon(t, "alice").Socket
	for _, patience := range []time.Duration{-1, 30 * time.Millisecond} {
		_, err := (&Client{Socket: socket, Patience: patience}).Health(testContext(t))
		wantError(t, err, ErrNoDaemon)
		if !strings.Contains(err.Error(), socket) {
			t.Errorf("%q does not name the socket", err)
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Millisecond)
	defer cancel()
	_, err := (&Client{Socket: socket, Patience: time.Hour}).Health(ctx)
	wantError(t, err, context.DeadlineExceeded)
}

func TestAFullDaemonTurnsTheClientAwayWithItsReason(t *testing.T) {
	t.Parallel()
	m := newMock(t)
	m.Patience = -1
	call := callInBackground(testContext(t), m.Client, noop)
	m.accept()
	must(m.socket.Write(responseFrame(0, `error {code: BUSY message: "too many clients"}`)))
	m.socket.Close()
	err := next(t, call).err
	wantError(t, err, ErrNoDaemon)
	if err.Error() != "isokex: too many clients" {
		t.Fatalf("the error is %q", err)
	}
}

func TestOnlyARequestThatWasNeverSentGoesToTheNextDaemon(t *testing.T) {
	t.Parallel()
	m := newMock(t)
	sent := callInBackground(testContext(t), m.Client, noop)
	m.greet("max_in_flight: 1")
	m.receive()
	held := callInBackground(testContext(t), m.Client, noop)
	until(t, "the second request has an id", func() bool { return currentConnection(m.Client).lastID.Load() == 3 })
	m.socket.Close()
	wantError(t, next(t, sent).err, ErrDisconnected)
	m.greet("")
	m.answer(m.receive(), "done {}")
	wantError(t, next(t, held).err, nil)
}

func TestCallsToAFrozenDaemonEndWithTheirContext(t *testing.T) {
	t.Parallel()
	alice := newDaemon(t, "alice").start()
	alice.status()
	alice.freeze()
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	ungreeted := &Client{Socket: alice.Socket}
	defer ungreeted.Close()
	calls := []<-chan outcome{callInBackground(ctx, ungreeted, noop)}
	long := &isokexpb.Request{Body: &isokexpb.Request_KeyGet{KeyGet: &isokexpb.PickKey{Id: make([]byte, 60000)}}}
	for i := 0; i < 20; i++ { // More than the socket's buffer holds.
		calls = append(calls, callInBackground(ctx, alice.Client, long))
	}
	for _, call := range calls {
		wantError(t, next(t, call).err, context.DeadlineExceeded)
	}
	alice.thaw()
	must(alice.Health(testContext(t)))
	must(ungreeted.Health(testContext(t)))
}

func TestCloseEndsOpenCallsAndLaterOnes(t *testing.T) {
	t.Parallel()
	m := newMock(t)
	call := callInBackground(testContext(t), m.Client, noop)
	m.greet("")
	m.receive()
	m.Close()
	wantError(t, next(t, call).err, ErrClosed)
	_, err := m.Health(testContext(t))
	wantError(t, err, ErrClosed)
}

func TestABadRequestFailsAloneAndIsNeverSent(t *testing.T) {
	t.Parallel()
	ctx := testContext(t)
	alice := newDaemon(t, "alice", "--max-frame", "16384").start()
	before := alice.counter("requests")
	for _, bad := range []struct {
		terms Terms
		want  Code
	}{
		{Terms{Service: "caf\xe9"}, ErrInvalid},
		{Terms{Service: "a\x00b"}, ErrInvalid},
		{Terms{Length: -1}, ErrInvalid},
		{Terms{Length: 65}, ErrInvalid},
		{Terms{Context: make([]byte, 16384)}, ErrLimit},
	} {
		_, err := alice.Nike(ctx, "bob", bad.terms)
		wantError(t, err, bad.want)
	}
	_, err := alice.NewKey(ctx, "bob", KeyOptions{TTL: -time.Second})
	wantError(t, err, ErrInvalid)
	for _, request := range []*isokexpb.Request{
		{Body: &isokexpb.Request_Watch{}},
		{Body: &isokexpb.Request_WatchGrant{}},
		{Body: &isokexpb.Request_Advance{}},
		{Body: &isokexpb.Request_Respond{Respond: &isokexpb.Respond{Message: []byte{1}}}},
	} {
		_, err := alice.Call(ctx, request)
		wantError(t, err, ErrInvalid)
	}
	// A reconnection would add a hello.
	if sent := alice.counter("requests") - before; sent != 1 {
		t.Fatalf("the daemon got %d requests, want only the one for its status", sent)
	}
}

func TestCallSendsAnyOtherRequest(t *testing.T) {
	t.Parallel()
	ctx := testContext(t)
	alice, _ := linkedPair(t)
	request := &isokexpb.Request{Id: 77, Body: &isokexpb.Request_Ping{Ping: &isokexpb.Ping{Peer: "bob"}}}
	if ping := must(alice.Call(ctx, request)).GetPing(); ping.GetAddress() == "" || request.Id != 77 {
		t.Fatalf("the answer is %v, and the request became %v", ping, request)
	}
	checkTerms := &isokexpb.Request_Respond{Respond: &isokexpb.Respond{Peer: "bob"}}
	_, err := alice.Call(ctx, &isokexpb.Request{Body: checkTerms})
	wantError(t, err, ErrHandshakeFailed)
	_, err = alice.Call(ctx, nil)
	wantError(t, err, ErrUnsupported)
}

func TestEveryCodeOfTheDaemonHasItsError(t *testing.T) {
	t.Parallel()
	codes := []Code{ErrInternal, ErrInvalid, ErrUnsupported, ErrDenied, ErrNotFound, ErrExists, ErrBusy, ErrLimit,
		ErrInsecure, ErrHandshakeFailed, ErrTimeout, ErrUnreachable, ErrRevoked, ErrCancelled}
	if len(codes) != len(isokexpb.Error_Code_name) {
		t.Fatal("the schema has a code with no constant in errors.go")
	}
	m := newMock(t)
	for number, want := range append(codes, ErrInternal) { // The last number is unknown.
		call := callInBackground(testContext(t), m.Client, noop)
		if number == 0 {
			m.greet("")
		}
		m.answer(m.receive(), fmt.Sprintf(`error {code: %d message: "why"}`, number))
		err := fmt.Errorf("wrapped: %w", next(t, call).err)
		wantError(t, err, want)
		var failure *Error
		if !errors.As(err, &failure) || *failure != (Error{Code: want, Message: "why"}) || errors.Is(err, ErrProtocol) {
			t.Fatalf("code %d gives %#v", number, failure)
		}
	}
}
