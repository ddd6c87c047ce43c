package isokex

import (
	"context"
	"errors"
	"io"
	"syscall"
	"time"
)

const (
	// Half a frame, so that the request which takes a message to the daemon fits in one.
	maxMessageSize = maxFrameBody / 2

	// A daemon's link port starts by sending a challenge of this size. Every handshake message is
	// longer, so this size shows that the caller has connected to the wrong port.
	linkChallengeSize = 32
)

// sendMessage writes a handshake's message to the caller's stream, unless the message is empty.
func sendMessage(ctx context.Context, stream io.Writer, message []byte) error {
	if len(message) == 0 {
		return nil
	}
	return useStream(ctx, stream, func() error {
		_, err := stream.Write(frameOf(message))
		return err
	})
}

func receiveMessage(ctx context.Context, stream io.Reader) ([]byte, error) {
	var message []byte
	err := useStream(ctx, stream, func() (err error) {
		message, err = readFrame(stream, maxMessageSize)
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(message) == linkChallengeSize {
		return nil, errorf(ErrHandshakeFailed, "the other side seems to be a daemon's link port, which is only "+
			"for daemons; connect to the program that responds, or get a key with NewKey")
	}
	return message, nil
}

// useStream runs a read or a write in a goroutine of its own, so that ctx can end the wait for
// any kind of stream. It leaves the stream's deadline alone unless ctx ends.
func useStream(ctx context.Context, stream any, operation func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- operation() }()
	select {
	case err := <-done:
		return explainStreamError(err)
	case <-ctx.Done():
		if interruptible, ok := stream.(interface{ SetDeadline(time.Time) error }); ok {
			interruptible.SetDeadline(time.Unix(1, 0))
		}
		return ctx.Err()
	}
}

func explainStreamError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errFrameLength):
		return errorf(ErrHandshakeFailed, "the other side does not speak isokex: %v", err)
	case isAny(err, io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET, syscall.EPIPE):
		return errorf(ErrTransport, "the other side hung up during the handshake (%w), and only it knows why; "+
			"check that each has the other's card, and the same terms", err)
	default:
		return errorf(ErrTransport, "cannot send or receive the handshake's messages: %w", err)
	}
}
