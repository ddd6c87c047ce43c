package isokex

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const systemSocket = "/run/isokex/isokex.sock"

// trustedGetenv ignores the environment of a set-uid or set-gid program, which its caller chose.
func trustedGetenv(name string) string {
	if os.Getuid() != os.Geteuid() || os.Getgid() != os.Getegid() {
		return ""
	}
	return os.Getenv(name)
}

// defaultSockets lists the places to look for the daemon, in order.
func defaultSockets(uid int, getenv func(string) string) []string {
	if path := getenv("ISOKEX_SOCKET"); path != "" {
		return []string{path}
	}
	// Root uses the system's daemon. Under sudo, the variables may still be another user's.
	if uid == 0 {
		return []string{systemSocket}
	}
	state := getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) {
		state = filepath.Join(getenv("HOME"), ".local/state")
	}
	var paths []string
	for _, folder := range []string{getenv("XDG_RUNTIME_DIR"), state} {
		if filepath.IsAbs(folder) {
			paths = append(paths, filepath.Join(folder, "isokex/isokex.sock"))
		}
	}
	return append(paths, systemSocket)
}

// dialFirst connects to the first of the sockets that exists. It does not block: a full backlog
// gives EAGAIN.
func dialFirst(paths []string) (socket *net.UnixConn, err error) {
	for _, path := range paths {
		// Go would take this for an abstract socket, which anyone can bind.
		if strings.HasPrefix(path, "@") {
			path = "./" + path
		}
		socket, err = net.DialUnix("unix", nil, &net.UnixAddr{Name: path})
		if err == nil {
			return socket, nil
		}
		// If the socket exists but refuses us, its daemon is restarting. The next daemon in the
		// list has another identity, so it is no substitute.
		if !isAny(err, syscall.ENOENT, syscall.ENOTDIR, syscall.EACCES) {
			break
		}
	}
	return nil, errorf(ErrNoDaemon, "no daemon at %s (%w); start isokexd, or set ISOKEX_SOCKET to its socket",
		strings.Join(paths, " or "), err)
}
