// CIRCL's side of test_sike_circl.py. It speaks the protocol of tests/support/driver.py,
// and takes the prime as its argument.
package main

import (
	"bufio"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"os"
	"strings"

	"github.com/cloudflare/circl/dh/sidh"
)

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func export(key *sidh.PublicKey) []byte {
	bytes := make([]byte, key.Size())
	key.Export(bytes)
	return bytes
}

func main() {
	prime := map[string]uint8{"sikep434": sidh.Fp434, "sikep503": sidh.Fp503, "sikep751": sidh.Fp751}[os.Args[1]]
	variants := map[string]sidh.KeyVariant{
		"sike": sidh.KeyVariantSike, "two": sidh.KeyVariantSidhA, "three": sidh.KeyVariantSidhB,
	}
	var kem sidh.KEM
	var secret *sidh.PrivateKey
	var public *sidh.PublicKey
	kem.Allocate(prime, rand.Reader)

	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		words := strings.Fields(lines.Text())
		variant := variants[words[1]]
		input, err := hex.DecodeString(strings.Join(words[2:], ""))
		must(err)
		peer := sidh.NewPublicKey(prime, variant)
		ciphertext, shared := make([]byte, kem.CiphertextSize()), make([]byte, kem.SharedSecretSize())
		switch words[0] {
		case "keygen":
			secret, public = sidh.NewPrivateKey(prime, variant), peer
			must(secret.Generate(rand.Reader))
			secret.GeneratePublicKey(public)
			fmt.Printf("%x\n", export(public))
		case "encaps":
			must(peer.Import(input))
			must(kem.Encapsulate(ciphertext, shared, peer))
			fmt.Printf("%x %x\n", ciphertext, shared)
		case "decaps":
			must(kem.Decapsulate(shared, secret, public, input))
			fmt.Printf("%x\n", shared)
		case "agree":
			must(peer.Import(input))
			shared = make([]byte, secret.SharedSecretSize())
			secret.DeriveSecret(shared, peer)
			fmt.Printf("%x\n", shared)
		}
	}
}
