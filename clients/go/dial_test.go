package isokex

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"syscall"
	"testing"
	"time"
)

func TestTheOrderOfTheDefaultSockets(t *testing.T) {
	type environment = map[string]string
	const name = "/isokex/isokex.sock"
	for _, c := range []struct {
		uid       int
		variables environment
		want      []string
	}{
		{0, environment{"ISOKEX_SOCKET": "s"}, []string{"s"}},
		{1, environment{"ISOKEX_SOCKET": "s", "XDG_RUNTIME_DIR": "/r"}, []string{"s"}},
		{0, environment{"XDG_RUNTIME_DIR": "/r", "HOME": "/h"}, []string{systemSocket}},
		{1, environment{"XDG_RUNTIME_DIR": "/r", "XDG_STATE_HOME": "/s", "HOME": "/h"},
			[]string{"/r" + name, "/s" + name, systemSocket}},
		{1, environment{"XDG_RUNTIME_DIR": "r", "XDG_STATE_HOME": "s", "HOME": "/h"},
			[]string{"/h/.local/state" + name, systemSocket}},
		{1, environment{}, []string{systemSocket}},
	} {
		got := defaultSockets(c.uid, func(name string) string { return c.variables[name] })
		if !reflect.DeepEqual(got, c.want) {
			t.Errorf("uid %d with %v looks at %v, want %v", c.uid, c.variables, got, c.want)
		}
	}
}

func TestTheZeroClientUsesTheSocketInTheEnvironment(t *testing.T) {
	t.Setenv("ISOKEX_SOCKET", newDaemon(t, "alice").start().Socket)
	var client Client
	defer client.Close()
	if health := must(client.Health(testContext(t))); !health.Healthy {
		t.Fatalf("the daemon reports %+v", health)
	}
}

func TestAMissingSocketIsPassedOverButADeadOneIsNot(t *testing.T) {
	first, second := newMock(t), newMock(t)
	paths := []string{filepath.Join(shortFolder(t), "absent"), first.Socket, second.Socket}
	socket := must(dialFirst(paths))
	defer socket.Close()
	if reached := socket.RemoteAddr().String(); reached != first.Socket {
		t.Fatalf("connected to %s", reached)
	}
	first.listener.SetUnlinkOnClose(false)
	first.listener.Close()
	wantError(t, errorOf(dialFirst(paths)), syscall.ECONNREFUSED)
}

func TestAPathNeverNamesAnAbstractSocket(t *testing.T) {
	name := fmt.Sprintf("@isokex-test-%d", os.Getpid())
	defer must(net.Listen("unix", name)).Close()
	wantError(t, errorOf(dialFirst([]string{name})), syscall.ENOENT)
}

func TestAFullBacklogDoesNotUseUpTheClientsPatience(t *testing.T) {
	m := newMock(t)
	m.Patience = -1
	must(m.listener.SyscallConn()).Control(func(fd uintptr) { wantError(t, syscall.Listen(int(fd), 0), nil) })
	defer must(dialFirst([]string{m.Socket})).Close()
	ctx, cancel := context.WithTimeout(context.Background(), 50*time.Millisecond)
	defer cancel()
	wantError(t, errorOf(m.Health(ctx)), context.DeadlineExceeded)
}
