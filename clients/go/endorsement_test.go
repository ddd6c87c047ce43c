package isokex

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func (d *daemon) savePEM(name, label string, der []byte) string {
	path := filepath.Join(d.folder, name)
	wantError(d.t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der}), 0o600), nil)
	return path
}

// endorsedPair starts two hosts that share an authority, and have no card of each other.
func endorsedPair(t *testing.T, expires time.Time) (web, db *daemon) {
	template := func(name string) (*x509.Certificate, ed25519.PrivateKey) {
		_, key, err := ed25519.GenerateKey(rand.Reader)
		wantError(t, err, nil)
		return &x509.Certificate{
			SerialNumber:          new(big.Int).SetBytes([]byte(name)),
			Subject:               pkix.Name{CommonName: name},
			NotBefore:             time.Now().Add(-time.Hour),
			NotAfter:              expires,
			BasicConstraintsValid: true,
		}, key
	}
	root, rootKey := template("root")
	root.IsCA, root.KeyUsage = true, x509.KeyUsageCertSign
	rootDER := must(x509.CreateCertificate(rand.Reader, root, root, rootKey.Public(), rootKey))

	start := func(name string) *daemon {
		d := newDaemon(t, name)
		d.configure("[authority corp]\nnames = *\nca = " + d.savePEM("ca", "CERTIFICATE", rootDER) + "\n")
		leaf, key := template(name)
		leaf.DNSNames = []string{name}
		der := must(x509.CreateCertificate(rand.Reader, leaf, must(x509.ParseCertificate(rootDER)), key.Public(), rootKey))
		d.start().run("endorse", "--cert", d.savePEM("cert", "CERTIFICATE", der),
			"--key", d.savePEM("key", "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key))))
		return d
	}
	return start("web"), start("db")
}

func TestAHandshakeTakesTheEndorsementsThatCameWithIt(t *testing.T) {
	t.Parallel()
	web, db := endorsedPair(t, time.Now().Add(time.Hour))
	ctx := testContext(t)
	near, far := net.Pipe()
	defer near.Close()
	ofWeb, ofDB := must(web.Endorsement(ctx)), must(db.Endorsement(ctx, "mlkem768", "x25519+mlkem768"))
	responder := inBackground(func() (*Key, error) { return db.RespondEndorsed(ctx, far, "", Terms{}, ofWeb) })
	key, answered := must(web.InitiateEndorsed(ctx, near, "db", Terms{}, ofDB)), next(t, responder)
	wantError(t, answered.err, nil)
	if !bytes.Equal(key.Secret(), answered.key.Secret()) || answered.key.Peer != "web" {
		t.Fatalf("the initiator has %+v, and the responder %+v", key, answered.key)
	}
}

func TestAGrantGainsItsCardWhenThePeerIsIntroduced(t *testing.T) {
	t.Parallel()
	expires := time.Now().Add(time.Hour).Truncate(time.Second)
	web, db := endorsedPair(t, expires)
	ctx := testContext(t)
	watch := must(web.WatchGrant(ctx, "db", ""))
	if grant := next(t, watch.Grants()); !grant.Confirmed || !grant.UsesEndorsements || len(grant.Fingerprints) > 0 {
		t.Fatalf("the first grant is %+v", grant)
	}
	peer := must(web.IntroducePeer(ctx, must(db.Endorsement(ctx))))
	grant := next(t, watch.Grants())
	if peer.Name != "db" || !grant.HasCard(peer.Fingerprint) ||
		!peer.EndorsedUntil.Equal(expires) || !grant.EndorsedUntil.Equal(expires) {
		t.Fatalf("%+v has the grant %+v", peer, grant)
	}
}
