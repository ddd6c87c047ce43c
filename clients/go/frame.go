package isokex

import (
	"encoding/binary"
	"errors"
	"io"
)

// A frame is a body behind its length, which is 4 bytes and big-endian.
const (
	frameHeaderSize = 4
	maxFrameBody    = 65536
)

var errFrameLength = errors.New("a frame's length is out of range")

func frameOf(body []byte) []byte {
	frame := make([]byte, 0, frameHeaderSize+len(body))
	return append(binary.BigEndian.AppendUint32(frame, uint32(len(body))), body...)
}

// readFrame returns the next frame's body, of 1 to limit bytes, and reads nothing past it.
func readFrame(stream io.Reader, limit uint32) ([]byte, error) {
	var header [frameHeaderSize]byte
	if _, err := io.ReadFull(stream, header[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(header[:])
	if size == 0 || size > limit {
		return nil, errFrameLength
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(stream, body); err != nil {
		return nil, err
	}
	return body, nil
}
