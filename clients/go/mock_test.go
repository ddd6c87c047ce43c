package isokex

// A daemon that the test plays itself, for answers that a real one never gives.

import (
	"bytes"
	"net"
	"path/filepath"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"isokex.invalid/isokex/isokexpb"
)

type mock struct {
	*Client
	t        *testing.T
	listener *net.UnixListener
	socket   net.Conn
}

func newMock(t *testing.T) *mock {
	path := filepath.Join(shortFolder(t), "socket")
	m := &mock{Client: &Client{Socket: path}, t: t, listener: must(net.ListenUnix("unix", &net.UnixAddr{Name: path}))}
	m.listener.SetDeadline(time.Now().Add(testPatience))
	t.Cleanup(func() {
		m.Close()
		m.listener.Close()
	})
	return m
}

func (m *mock) accept() {
	socket := must(m.listener.Accept())
	m.t.Cleanup(func() { socket.Close() })
	socket.SetDeadline(time.Now().Add(testPatience))
	m.socket = socket
}

func (m *mock) greet(limits string) {
	m.accept()
	m.answer(m.receive(), "hello {version: 1 "+limits+"}")
}

func (m *mock) receive() *isokexpb.Request {
	request := new(isokexpb.Request)
	wantError(m.t, proto.Unmarshal(must(readFrame(m.socket, maxFrameBody)), request), nil)
	return request
}

// answer sends a response, which is given in protobuf's text format.
func (m *mock) answer(request *isokexpb.Request, text string) {
	must(m.socket.Write(responseFrame(request.Id, text)))
}

func responseFrame(id uint64, text string) []byte {
	response := new(isokexpb.Response)
	must(0, prototext.Unmarshal([]byte(text), response))
	response.Id = id
	return frameOf(must(proto.Marshal(response)))
}

// filled is a field of bytes in the text format.
func filled(letter byte, size int) string {
	return `"` + string(bytes.Repeat([]byte{letter}, size)) + `"`
}
