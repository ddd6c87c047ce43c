isokexd(8)

# NAME

isokexd - hold a host's identity, and give its services shared secrets

# SYNOPSIS

*isokexd* [_OPTION_...]

# DESCRIPTION

Services ask isokexd for authenticated post-quantum shared secrets over a Unix
socket, and never see a long-term key. It runs in the foreground, logs to stderr
and needs no config. The first start creates an identity named after the host.
It listens on TCP only when told to.

Only root and the daemon's own user get keys, until the config grants a service
to others. An [authority] section in the config trusts the hosts that an X.509
authority vouches for, without their cards.

# OPTIONS

Every option that sets a value is also a key in the config's [daemon] section.
*--help* lists them all, limits included.

*--config* _FILE_, *--state* _DIR_, *--socket* _PATH_
	See *FILES*.

*--name* _NAME_, *--suite* _SUITE_, *--sign* _NAME_
	The name, suite and signature scheme of the identity that the first start
	creates. Later starts refuse a name or suite that contradicts the stored
	identity, and warn of a signature scheme that does.

*--key-space* _NAME_, *--one-time-key-space* _NAME_
	The CSIDH key spaces of a new identity, and of one-time keys.

*--listen* _HOST:PORT_
	Accept links, the TCP connections from other hosts' daemons.

*--roster* _FILE_
	A file of the hosts to trust. Each line is one host's card, as *isokex id*
	prints it.

*--workers* _N_, *--backend* portable|adx|avx2|ifma|aarch64
	By default, one worker for each CPU within the cgroup's quota, and the
	fastest arithmetic.

*--allow-unlisted-services*=no
	Refuse services that have no section in the config, to users and to peers.

*--allow-insecure*
	Allow suites with neither CSIDH nor ML-KEM. SIKE is broken: anyone can
	recover its keys.

*--log-level* error|warning|info|debug
	The default is info.

*--check*
	Check the config, the roster and the state, and exit.

# SIGNALS

*SIGHUP* reloads the config, the roster and the authorities' files; a bad one
changes nothing. The log says "reloaded" once they are in force. *isokex reload*
does the same, and exits with the result.
*SIGTERM* and *SIGINT* stop the daemon cleanly.

# FILES

Root uses these. Other users get the same names in their XDG folders.

_/etc/isokex/isokex.conf_
	The config.

_/var/lib/isokex_
	Identities, endorsements, peers and blocked names. A copy of this folder is a
	backup, and is as secret as the identity. Where Kubernetes' fsGroup opens it
	to a group, run *chmod -R go=* on it before every start.

_/run/isokex/isokex.sock_
	The socket. Anyone may connect; the config decides who gets keys.

# SEE ALSO

*isokex*(1), and configuration.md, operations.md, authorities.md, security.md and
glossary.md in the manual.
