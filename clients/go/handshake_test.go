package isokex

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"
)

func tcpPair(t *testing.T) (near, far net.Conn) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	near, far = must(net.Dial("tcp", listener.Addr().String())), must(listener.Accept())
	t.Cleanup(func() {
		near.Close()
		far.Close()
	})
	return near, far
}

// handshake runs both ends. The responder hangs up when it is done, as it must after a failure.
func handshake(t *testing.T, alice, bob *daemon, accepted string, ours, theirs Terms) (initiator, responder outcome) {
	ctx := testContext(t)
	near, far := tcpPair(t)
	initiated := inBackground(func() (*Key, error) { return alice.Initiate(ctx, near, "bob", ours) })
	responder.key, responder.err = bob.Respond(ctx, far, accepted, theirs)
	far.Close()
	return next(t, initiated), responder
}

func TestEachFlowGivesBothEndsOneKey(t *testing.T) {
	t.Parallel()
	alice, bob := linkedPair(t)
	initiatorNames := map[Flow]string{FlowFSXY: "alice", FlowBCNP: "alice", FlowSigmaI: "alice", FlowOPTLS: ""}
	for flow, initiatorName := range initiatorNames {
		terms := Terms{Flow: flow, Service: "orders", Context: []byte{0, 255}, Length: 64}
		initiator, responder := handshake(t, alice, bob, "", terms, terms)
		ours, theirs := must(initiator.key, initiator.err), must(responder.key, responder.err)
		wantSameSecret(t, ours, theirs, 64)
		if ours.Flow != flow || ours.Peer != "bob" || theirs.Peer != initiatorName ||
			!bytes.Equal(ours.Session, theirs.Session) {
			t.Fatalf("%v gives %+v and %+v", flow, ours, theirs)
		}
	}
}

func TestDifferentTermsFailAtBothEnds(t *testing.T) {
	t.Parallel()
	alice, bob := linkedPair(t)
	initiator, responder := handshake(t, alice, bob, "", Terms{Context: []byte("one")}, Terms{Context: []byte("two")})
	wantError(t, responder.err, ErrHandshakeFailed)
	wantError(t, initiator.err, ErrTransport)
	wantError(t, initiator.err, io.EOF)
	alice.awaitCounter("handshakes_open", 0)
}

func TestRespondAcceptsOnlyInitiatorsThatMatchItsPattern(t *testing.T) {
	t.Parallel()
	alice, bob := linkedPair(t)
	_, responder := handshake(t, alice, bob, "al*", Terms{}, Terms{})
	wantError(t, responder.err, nil)
	_, responder = handshake(t, alice, bob, "web-*", Terms{}, Terms{})
	if !isAny(responder.err, ErrDenied, ErrHandshakeFailed) {
		t.Fatalf("got the error %v", responder.err)
	}
}

// A trailer adds the application's first bytes to the write of the initiator's last message.
type trailer struct {
	net.Conn
	writes int
}

func (s *trailer) Write(message []byte) (int, error) {
	if s.writes++; s.writes < 2 {
		return s.Conn.Write(message)
	}
	_, err := s.Conn.Write(append(append([]byte(nil), message...), "application"...))
	return len(message), err
}

func TestRespondReadsNothingPastTheHandshake(t *testing.T) {
	t.Parallel()
	ctx := testContext(t)
	alice, bob := linkedPair(t)
	near, far := tcpPair(t)
	initiated := inBackground(func() (*Key, error) {
		defer near.Close()
		return alice.Initiate(ctx, &trailer{Conn: near}, "bob", Terms{})
	})
	wantSameSecret(t, must(bob.Respond(ctx, far, "alice", Terms{})), next(t, initiated).key, 32)
	if rest := string(must(io.ReadAll(far))); rest != "application" {
		t.Fatalf("the stream has %q left", rest)
	}
}

func TestHandshakesWithTheCommandLine(t *testing.T) {
	t.Parallel()
	ctx := testContext(t)
	alice, bob := linkedPair(t)
	terms := Terms{Context: []byte("greeting")}
	wantPrinted := func(key *Key, output io.Reader) {
		t.Helper()
		var printed struct{ Key string }
		wantError(t, json.NewDecoder(output).Decode(&printed), nil)
		if printed.Key != hex.EncodeToString(key.Secret()) {
			t.Fatalf("the command has %s, and the client %x", printed.Key, key.Secret())
		}
	}

	respond := bob.command("respond", "127.0.0.1:0", "--context", "greeting", "--json")
	output := must(respond.StdoutPipe())
	near := must(net.Dial("tcp", startProgram(t, respond, "listening on ")))
	defer near.Close()
	wantPrinted(must(alice.Initiate(ctx, near, "bob", terms)), output)

	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	responded := inBackground(func() (*Key, error) {
		far := must(listener.Accept())
		defer far.Close()
		return bob.Respond(ctx, far, "alice", terms)
	})
	initiate := alice.command("initiate", "bob", listener.Addr().String(), "--context", "greeting", "--json")
	printed := must(initiate.Output())
	wantPrinted(next(t, responded).key, bytes.NewReader(printed))
}

func TestCancellingAHandshakeThatWaitsForItsStreamEndsItAtTheDaemon(t *testing.T) {
	t.Parallel()
	alice, _ := linkedPair(t, "--handshake-timeout", "10m")
	for name, waitUntilBlocked := range map[string]func(far net.Conn){
		"blocked in Write": func(far net.Conn) { must(far.Read(make([]byte, 1))) },
		"blocked in Read":  func(far net.Conn) { must(readFrame(far, maxMessageSize)) },
	} {
		for _, hasDeadlines := range []bool{true, false} {
			t.Log(name, hasDeadlines)
			near, far := net.Pipe()
			defer time.AfterFunc(testPatience, func() { far.Close() }).Stop()
			var stream io.ReadWriter = near
			if !hasDeadlines {
				stream = struct{ io.ReadWriter }{near}
			}
			ctx, cancel := context.WithCancel(context.Background())
			initiated := inBackground(func() (*Key, error) { return alice.Initiate(ctx, stream, "bob", Terms{}) })
			waitUntilBlocked(far)
			alice.awaitCounter("handshakes_open", 1)
			cancel()
			wantError(t, next(t, initiated).err, context.Canceled)
			alice.awaitCounter("handshakes_open", 0)
			if hasDeadlines {
				wantError(t, errorOf(near.Read(make([]byte, 1))), os.ErrDeadlineExceeded)
			}
			near.Close()
		}
	}
}

func TestAHandshakeThatOpensAfterItsCallerLeftIsCancelled(t *testing.T) {
	t.Parallel()
	m := newMock(t)
	ctx, cancel := context.WithCancel(context.Background())
	initiated := inBackground(func() (*Key, error) { return m.Initiate(ctx, new(bytes.Buffer), "bob", Terms{}) })
	m.greet("")
	initiate := m.receive()
	cancel()
	wantError(t, next(t, initiated).err, context.Canceled)
	m.answer(initiate, `step {handle: 7 message: "m"}`)
	if request := m.receive(); request.GetCancel().GetHandle() != 7 {
		t.Fatalf("the client sent %v", request)
	}
}

func TestAHandshakeDoesNotGoOnWithARestartedDaemon(t *testing.T) {
	t.Parallel()
	ctx := testContext(t)
	alice, _ := linkedPair(t)
	near, far := tcpPair(t)
	initiated := inBackground(func() (*Key, error) { return alice.Initiate(ctx, near, "bob", Terms{}) })
	message := must(readFrame(far, maxMessageSize))
	alice.stop()
	alice.start()
	must(far.Write(frameOf(message)))
	wantError(t, next(t, initiated).err, ErrDisconnected)
}

func TestAStrangerOnTheStreamFailsTheHandshake(t *testing.T) {
	t.Parallel()
	ctx := testContext(t)
	alice, bob := linkedPair(t)
	for sent, want := range map[string]Code{
		"GET / HTTP/1.1\r\n":    ErrHandshakeFailed,
		"\x00\x00\x00\x00":      ErrHandshakeFailed,
		"\x00\x00\x80\x01":      ErrHandshakeFailed,
		"\x00\x00\x00\x03abc":   ErrHandshakeFailed,
		"\x00\x00\x00\x09short": ErrTransport,
	} {
		wantError(t, errorOf(bob.Respond(ctx, bytes.NewBufferString(sent), "", Terms{})), want)
	}
	linkPort := must(net.Dial("tcp", bob.status().Listen))
	defer linkPort.Close()
	_, err := alice.Initiate(ctx, linkPort, "bob", Terms{})
	if err == nil || !strings.Contains(err.Error(), "link port") {
		t.Fatalf("got the error %v", err)
	}
}

func TestNikeGivesBothEndsOneKeyAndMarksItInsecure(t *testing.T) {
	t.Parallel()
	ctx := testContext(t)
	// Of the tests' suite, nike uses only X25519.
	alice, bob := newDaemon(t, "alice", "--allow-insecure").start(), newDaemon(t, "bob", "--allow-insecure").start()
	alice.trust(bob, PeerOptions{})
	bob.trust(alice, PeerOptions{})
	terms := Terms{Context: []byte("backup"), Length: 16}
	key := must(alice.Nike(ctx, "bob", terms))
	wantSameSecret(t, key, must(bob.Nike(ctx, "alice", terms)), 16)
	if !key.Insecure || key.Flow != FlowNike || key.ForwardSecrecy {
		t.Fatalf("got %+v", key)
	}
}
