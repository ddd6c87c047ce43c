// Usage: sealer SOCKET PEER [ENVELOPE]
//
// Prints, in hex, the key in ENVELOPE. Without one, it seals a key for PEER, and prints that and its envelope.
package main

import (
	"context"
	"encoding/hex"
	"fmt"
	"log"
	"os"

	"isokex.invalid/isokex"
)

func main() {
	client, peer := isokex.Client{Socket: os.Args[1]}, os.Args[2]
	terms := isokex.Terms{Service: "queue", Context: []byte("café")}
	if len(os.Args) == 3 {
		key, envelope, err := client.Seal(context.Background(), peer, terms, 0)
		check(err)
		fmt.Printf("%x %x", key.Secret(), envelope)
		return
	}
	envelope, err := hex.DecodeString(os.Args[3])
	check(err)
	key, err := client.Open(context.Background(), envelope, peer, terms)
	check(err)
	fmt.Printf("%x", key.Secret())
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
