package isokex

import (
	"errors"
	"fmt"
	"strings"

	"isokex.invalid/isokex/isokexpb"
)

const errorPrefix = "isokex: "

// A Code is a kind of failure. Test for one with errors.Is.
type Code string

// The daemon's codes. The client also gives ErrInvalid and ErrLimit for a request that it cannot send.
const (
	ErrInternal        Code = "internal"         // The daemon failed, or gave a code that this package lacks.
	ErrInvalid         Code = "invalid"          // An argument is malformed or out of range.
	ErrUnsupported     Code = "unsupported"      // The daemon lacks the request or the feature.
	ErrDenied          Code = "denied"           // The policy refuses, here or at the peer.
	ErrNotFound        Code = "not_found"        // No such peer, identity or key id.
	ErrExists          Code = "exists"           // It conflicts with a peer or an identity.
	ErrBusy            Code = "busy"             // A queue or a quota is full, and nothing was done.
	ErrLimit           Code = "limit"            // Over a limit that waiting will not cure.
	ErrInsecure        Code = "insecure"         // The suite is insecure, and that was not allowed.
	ErrHandshakeFailed Code = "handshake_failed" // The other side's message was malformed or not authentic.
	ErrTimeout         Code = "timeout"          // The daemon gave up on the handshake or the link.
	ErrUnreachable     Code = "unreachable"      // The link to the peer could not be made, or broke.
	ErrRevoked         Code = "revoked"          // The peer, the identity or the grant was removed.
	ErrCancelled       Code = "cancelled"        // The daemon is stopping.
)

// The client's own codes.
const (
	ErrNoDaemon     Code = "no_daemon"    // No daemon let the client in. The request was never sent.
	ErrDisconnected Code = "disconnected" // The daemon went away, and may have carried the request out.
	ErrProtocol     Code = "protocol"     // What answers on the socket does not speak the API.
	ErrTransport    Code = "transport"    // The caller's stream failed during a handshake.
	ErrClosed       Code = "closed"       // The Client was closed.
)

func (c Code) Error() string { return errorPrefix + string(c) }

// An Error is any failure of a call but the end of its context, which gives the context's own error.
type Error struct {
	Code    Code
	Message string // For people: the cause and the cure. Its wording may change.
	Err     error  // The failure that led to this one, or nil.

	// Position is the place, counted from 1, of the one id that made a batch fail. Otherwise it is 0.
	Position int
}

func (e *Error) Error() string { return errorPrefix + e.Message }

// Is makes errors.Is match the error's Code.
func (e *Error) Is(target error) bool { return target == e.Code }

// Unwrap returns e.Err.
func (e *Error) Unwrap() error { return e.Err }

// errorf makes an *Error. As in fmt.Errorf, %w marks the error to wrap.
func errorf(code Code, format string, arguments ...any) error {
	formatted := fmt.Errorf(format, arguments...)
	return &Error{Code: code, Message: formatted.Error(), Err: errors.Unwrap(formatted)}
}

// recode gives a failure another code, and keeps its words.
func recode(code Code, err error) error {
	return &Error{Code: code, Message: strings.TrimPrefix(err.Error(), errorPrefix)}
}

func daemonError(refusal *isokexpb.Error) error {
	code := ErrInternal
	if name, known := isokexpb.Error_Code_name[int32(refusal.Code)]; known {
		code = Code(strings.ToLower(name))
	}
	return &Error{Code: code, Message: refusal.Message, Position: int(refusal.Position)}
}

func malformed(what string) error {
	return errorf(ErrProtocol, "the daemon's %s is malformed; check that the socket is isokexd's", what)
}

func isAny(err error, targets ...error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
}
