package isokex

// Real daemons for the tests, from the build in $ISOKEX_BUILD_DIR.

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"isokex.invalid/isokex/isokexpb"
)

const testPatience = time.Minute // Only a failing test waits this long.

// must unwraps the result of a step that is not what the test is about.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got the error %v, want %v", got, want)
	}
}

func testContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), testPatience)
	t.Cleanup(cancel)
	return ctx
}

// next returns the channel's next value, or the zero value once it is closed.
func next[T any](t *testing.T, channel <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-channel:
	case <-time.After(testPatience):
		t.Fatal("nothing arrived")
	}
	return value
}

// until polls for a state of which the daemon gives no notice.
func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for ctx := testContext(t); !holds(); {
		if pause(ctx, 5*time.Millisecond) != nil {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

type outcome struct {
	key *Key
	err error
}

func inBackground(call func() (*Key, error)) <-chan outcome {
	done := make(chan outcome, 1)
	go func() {
		key, err := call()
		done <- outcome{key, err}
	}()
	return done
}

// shortFolder is like t.TempDir, but leaves room in a socket's path.
func shortFolder(t *testing.T) string {
	folder := must(os.MkdirTemp("", "isokex-"))
	t.Cleanup(func() { os.RemoveAll(folder) })
	return folder
}

func builtProgram(t *testing.T, path string) string {
	build := os.Getenv("ISOKEX_BUILD_DIR")
	if build == "" {
		t.Skip("set ISOKEX_BUILD_DIR to the absolute path of a build of isokex")
	}
	return filepath.Join(build, path)
}

// startProgram returns once the program has written a line with the marker to stderr, and gives
// the rest of that line.
func startProgram(t *testing.T, program *exec.Cmd, marker string) string {
	t.Helper()
	program.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	stderr := must(program.StderrPipe())
	wantError(t, program.Start(), nil)
	t.Cleanup(func() {
		program.Process.Kill()
		program.Wait()
	})
	var log []string
	for lines := bufio.NewScanner(stderr); lines.Scan(); log = append(log, lines.Text()) {
		if _, rest, found := strings.Cut(lines.Text(), marker); found {
			go io.Copy(io.Discard, stderr)
			return rest
		}
	}
	t.Fatalf("%v ended early:\n%s", program, strings.Join(log, "\n"))
	return ""
}

// A daemon is one host, with a client for it.
type daemon struct {
	*Client
	t            *testing.T
	name, folder string
	flags        []string
	process      *exec.Cmd
}

func newDaemon(t *testing.T, name string, flags ...string) *daemon {
	folder := shortFolder(t)
	client := &Client{Socket: filepath.Join(folder, "socket")}
	d := &daemon{Client: client, t: t, name: name, folder: folder, flags: flags}
	t.Cleanup(func() { d.Close() })
	d.configure("")
	return d
}

func (d *daemon) configure(config string) {
	wantError(d.t, os.WriteFile(filepath.Join(d.folder, "config"), []byte(config), 0o600), nil)
}

func (d *daemon) start() *daemon {
	flags := []string{"--config", "config", "--state", "state", "--socket", d.Socket, "--name", d.name,
		"--suite", "x25519+mlkem768"}
	d.process = exec.Command(builtProgram(d.t, "daemon/isokexd"), append(flags, d.flags...)...)
	d.process.Dir = d.folder
	startProgram(d.t, d.process, "ready on ")
	return d
}

func (d *daemon) signal(signal syscall.Signal) { wantError(d.t, d.process.Process.Signal(signal), nil) }

func (d *daemon) stop() {
	d.signal(syscall.SIGTERM)
	wantError(d.t, d.process.Wait(), nil)
}

func (d *daemon) kill() {
	d.signal(syscall.SIGKILL)
	d.process.Wait()
}

func (d *daemon) freeze() {
	d.signal(syscall.SIGSTOP)
	must(syscall.Wait4(d.process.Process.Pid, nil, syscall.WUNTRACED, nil))
}

func (d *daemon) thaw() { d.signal(syscall.SIGCONT) }

func (d *daemon) command(arguments ...string) *exec.Cmd {
	return exec.Command(builtProgram(d.t, "cli/isokex"), append([]string{"--socket", d.Socket}, arguments...)...)
}

func (d *daemon) run(arguments ...string) {
	d.t.Helper()
	if output, err := d.command(arguments...).CombinedOutput(); err != nil {
		d.t.Fatalf("isokex %v: %v\n%s", arguments, err, output)
	}
}

func (d *daemon) status() *isokexpb.Status {
	request := &isokexpb.Request{Body: &isokexpb.Request_Status{Status: &isokexpb.Empty{}}}
	return must(d.Call(testContext(d.t), request)).GetStatus()
}

func (d *daemon) counter(name string) uint64 {
	for _, counter := range d.status().Counters {
		if counter.Name == name {
			return counter.Value
		}
	}
	d.t.Fatalf("no counter is named %s", name)
	return 0
}

func (d *daemon) awaitCounter(name string, value uint64) {
	d.t.Helper()
	until(d.t, "the counter "+name+" has its value", func() bool { return d.counter(name) == value })
}

func (d *daemon) trust(peer *daemon, options PeerOptions) Peer {
	ctx := testContext(d.t)
	return must(d.AddPeer(ctx, must(peer.Card(ctx, CardOptions{Address: peer.status().Listen})), options))
}

// linkedPair starts two peers. Only bob listens, so alice may restart. The flags are for her.
func linkedPair(t *testing.T, flags ...string) (alice, bob *daemon) {
	alice = newDaemon(t, "alice", flags...).start()
	bob = newDaemon(t, "bob", "--listen", "127.0.0.1:0").start()
	alice.trust(bob, PeerOptions{})
	bob.trust(alice, PeerOptions{})
	return alice, bob
}
