package isokex

import (
	"math"
	"time"

	"isokex.invalid/isokex/isokexpb"
)

// Sizes in bytes.
const (
	minKeyLength     = 16
	defaultKeyLength = 32
	maxKeyLength     = 64
	keyIDSize        = 16
	sessionSize      = 32
	fingerprintSize  = 32
)

// A Flow is a design of handshake.
type Flow = isokexpb.Flow

// The flows.
const (
	FlowFSXY   = isokexpb.Flow_FSXY // The default.
	FlowBCNP   = isokexpb.Flow_BCNP
	FlowOPTLS  = isokexpb.Flow_OPTLS // The initiator is anonymous.
	FlowSigmaI = isokexpb.Flow_SIGMA_I
	FlowNike   = isokexpb.Flow_NIKE // In results only.
	FlowSeal   = isokexpb.Flow_SEAL // In results only.
)

// A Standing says how well a key's secrecy, or its authentication, holds against attack.
type Standing = isokexpb.Standing

// The standings, from worst to best.
const (
	StandingUnknown     = isokexpb.Standing_UNKNOWN_STANDING
	StandingBroken      = isokexpb.Standing_BROKEN       // An ordinary computer breaks it.
	StandingClassical   = isokexpb.Standing_CLASSICAL    // A quantum computer breaks it.
	StandingDisputed    = isokexpb.Standing_DISPUTED     // Against a quantum computer it rests on CSIDH.
	StandingPostQuantum = isokexpb.Standing_POST_QUANTUM // ML-KEM or ML-DSA defends it.
)

// Proven says which ends proved who they are.
type Proven = isokexpb.Proven

// The values of Proven.
const (
	ProvenUnknown       = isokexpb.Proven_UNKNOWN_PROVEN
	ProvenBoth          = isokexpb.Proven_BOTH
	ProvenResponderOnly = isokexpb.Proven_RESPONDER_ONLY
)

// A Key is a secret shared with a peer. Check Peer and Insecure before trusting it.
//
// Its fields are public information. A Key that is printed or encoded does not show its secret.
type Key struct {
	Session         []byte // Unless from a link: 32 bytes, equal at both ends.
	ID              []byte // From a link: the 16 bytes of the key id or the epoch.
	Peer            string // Empty for a responder in FlowOPTLS.
	PeerFingerprint []byte
	OwnFingerprint  []byte
	Suite           string
	Flow            Flow
	Proven          Proven
	ForwardSecrecy  bool
	Secrecy         Standing
	Authentication  Standing // Of the peer, so StandingUnknown for an anonymous one.
	Insecure        bool
	Expires         time.Time // Zero unless the key is from a link, or its envelope expires.
	Label           string    // What NewKey was given.

	// MadeHere is true if this host's own NewKey made the key. A server must refuse such a key, or
	// a host that is both client and server can be made to talk to itself.
	MadeHere bool

	// Reflection cannot see into a function. A String method would not be enough, since fmt skips
	// the methods of a value that it finds in an unexported field.
	secret func() []byte
}

// Secret returns the shared secret. Every call returns the same memory, which Wipe erases.
func (k *Key) Secret() []byte {
	if k == nil || k.secret == nil {
		return nil
	}
	return k.secret()
}

// Wipe overwrites the secret with zeros, after which Secret returns nil.
func (k *Key) Wipe() {
	if k != nil {
		wipe(k.Secret())
		k.secret = nil
	}
}

func wipe(secret []byte) {
	for i := range secret {
		secret[i] = 0
	}
}

func isKeyLength(length int) bool { return minKeyLength <= length && length <= maxKeyLength }

// parseKey checks a key, which may be nil, against the length that the caller asked for.
func parseKey(key *isokexpb.Key, length int) (*Key, error) {
	if length == 0 {
		length = defaultKeyLength
	}
	secret := key.GetKey()
	if len(secret) != length || !isKeyLength(length) ||
		!emptyOrSized(key.Session, sessionSize) || !emptyOrSized(key.Id, keyIDSize) ||
		!emptyOrSized(key.PeerFingerprint, fingerprintSize) || !emptyOrSized(key.OwnFingerprint, fingerprintSize) {
		return nil, malformed("key")
	}
	return &Key{
		Session:         key.Session,
		ID:              key.Id,
		Peer:            key.Peer,
		PeerFingerprint: key.PeerFingerprint,
		OwnFingerprint:  key.OwnFingerprint,
		Suite:           key.Suite,
		Flow:            key.Flow,
		Proven:          key.Proven,
		ForwardSecrecy:  key.ForwardSecrecy,
		Secrecy:         knownStanding(key.Secrecy),
		Authentication:  knownStanding(key.Authentication),
		Insecure:        key.Insecure,
		Expires:         expiry(key.ExpiresInMs),
		MadeHere:        key.MadeHere,
		Label:           key.Label,
		secret:          func() []byte { return secret },
	}, nil
}

func emptyOrSized(field []byte, size int) bool { return len(field) == 0 || len(field) == size }

// knownStanding keeps an unknown standing from comparing as better than the best.
func knownStanding(standing Standing) Standing {
	if standing < StandingUnknown || standing > StandingPostQuantum {
		return StandingUnknown
	}
	return standing
}

func expiry(millisecondsLeft uint64) time.Time {
	if millisecondsLeft == 0 || millisecondsLeft > uint64(math.MaxInt64/time.Millisecond) {
		return time.Time{}
	}
	return time.Now().Add(time.Duration(millisecondsLeft) * time.Millisecond)
}
