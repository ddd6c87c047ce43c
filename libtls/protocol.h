/* The bytes that open a connection (docs/protocol.md, "Tunnels"). */
#ifndef ISOKEX_LIBTLS_PROTOCOL_H
#define ISOKEX_LIBTLS_PROTOCOL_H

#include <stddef.h>
#include <stdint.h>

#define TUNNEL_LABEL "isokex-tunnel"
#define TUNNEL_VERSION 1
#define SERVER_NAME_BYTES 16

/* The server's first frame. A later version may add bytes at the end. */
struct tunnel_greeting {
    uint8_t label[sizeof TUNNEL_LABEL - 1];
    uint8_t version; /* The highest that the server speaks. */
    uint8_t name[SERVER_NAME_BYTES];
    uint8_t challenge[32];
    uint8_t key_life_ms[4];
    uint8_t features; /* Left out if it is 0. */
};

#define MIN_GREETING_BYTES offsetof(struct tunnel_greeting, features)
#define FEATURE_ENDORSEMENTS 1

#define MAX_GREETING_BYTES 256
#define MAX_FRAME_BYTES 8192 /* Also the limit on a ClientHello that the server discards. */

/* The first byte of every later frame. */
enum frame_type {
    FRAME_HANDSHAKE = 1, /* A message of fsxy follows. */
    FRAME_READY = 2,     /* From the server: the handshake is done. */
    FRAME_OFFER = 3,     /* From the client, with a struct psk_offer. Its ClientHello follows. */
    FRAME_ACCEPTED = 4,  /* From the server. Its ServerHello follows. */
    FRAME_UNKNOWN = 5,   /* From the server, which has discarded the ClientHello. */

    /* Only with FEATURE_ENDORSEMENTS, and before the first message of a handshake. */
    FRAME_QUESTION = 6,    /* From the client: the suites in which it wants an endorsement. */
    FRAME_ENDORSEMENT = 7, /* A piece of the sender's. The first that is not full is the last. */
};

#define FULL_PIECE_BYTES (MAX_FRAME_BYTES - 1)
#define MAX_ASKED_SUITES 32
#define MAX_SUITE_NAME_BYTES 63

/* The offers and handshakes that a client may begin on one connection. */
#define MAX_ATTEMPTS 6

#define PSK_ID_BYTES 16
#define PSK_BYTES 32

struct psk_offer {
    uint8_t id[PSK_ID_BYTES];
    uint8_t tag[16]; /* Shows that the client has the key, and has seen this greeting. */
};

#define MIN_KEY_LIFE_MS 1000
#define MAX_KEY_LIFE_MS 120000

#endif
