/* The flows, which are the ways to agree on a key (docs/protocol.md, "Handshakes"). */
#ifndef ISOKEX_AKE_FLOW_SHAPE_H
#define ISOKEX_AKE_FLOW_SHAPE_H

#include <stdbool.h>

/* A handshake's value is its id on the wire. */
enum flow {
    FLOW_FSXY = 1,
    FLOW_BCNP = 2,
    FLOW_OPTLS = 3,
    FLOW_SIGMA_I = 4,
    FLOW_NIKE = 5, /* Names a result only: it has no messages. */
    FLOW_SEAL = 6, /* One message, which seal.h makes and opens. */
};

/* All that differs between the flows. Each flag says which fields the handshake has. */
struct flow_shape {
    const char *name;
    bool one_time;     /* A one-time key ek and its ciphertext ctE, which give forward secrecy. */
    bool to_responder; /* A ciphertext ctR to the responder's card, and its fingerprint fpR. */
    bool to_initiator; /* Likewise ctI and fpI. The gate then depends on who initiates. */
    bool signs;
};

const struct flow_shape *flow_shape(enum flow flow);
const char *flow_name(enum flow flow);

#endif
