// CIRCL's side of test_csidh_circl.py. It speaks the protocol of tests/support/driver.py.
package main

import (
	"bufio"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"os"
	"strings"

	"github.com/cloudflare/circl/dh/csidh"
)

func need(condition bool) {
	if !condition {
		panic("CIRCL refused its input")
	}
}

// "keygen" gives a packed key and its curve. "derive KEY CURVE" validates, and gives the shared curve.
func main() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		words := strings.Fields(lines.Text())
		var secret csidh.PrivateKey
		var public csidh.PublicKey
		var packed [csidh.PrivateKeySize]byte
		var curve [csidh.PublicKeySize]byte

		if words[0] == "keygen" {
			need(csidh.GeneratePrivateKey(&secret, rand.Reader) == nil)
			csidh.GeneratePublicKey(&public, &secret, rand.Reader)
			need(secret.Export(packed[:]) && public.Export(curve[:]))
			fmt.Printf("%x %x\n", packed, curve)
			continue
		}
		input, err := hex.DecodeString(words[1] + words[2])
		need(err == nil && secret.Import(input[:len(packed)]) && public.Import(input[len(packed):]))
		need(csidh.DeriveSecret(&curve, &public, &secret, rand.Reader))
		fmt.Printf("%x\n", curve)
	}
}
