/* What the files of crypto/ake share. The names follow docs/protocol.md. */
#ifndef ISOKEX_AKE_FLOWS_H
#define ISOKEX_AKE_FLOWS_H

#include "crypto/ake/handshake.h"
#include "crypto/suite/kem.h"

#define HEADER_BYTES 8
#define NONCE_BYTES 32
#define LENGTH_TAG_BYTES 8 /* The end of a nonce. */
#define CONFIRMATION_BYTES 32

/* The whole difference between the flows. */
struct flow_shape {
    const char *name;
    bool one_time;     /* ek and ctE, and so forward secrecy. */
    bool to_responder; /* ctR and fpR. */
    bool to_initiator; /* ctI and fpI. */
    bool signs;
};

const struct flow_shape *flow_shape(enum flow flow);

enum stage {
    MAKING_FIRST,    /* Initiator: ek and ctR are being made. */
    AWAITING_SECOND, /* Initiator. Holds the one-time secret key. */
    OPENING_SECOND,  /* Initiator: ctE and ctI are being opened. Holds auth_r. */
    MAKING_SECOND,   /* Responder: ctR is being opened, and ctE and ctI made. */
    AWAITING_THIRD,  /* Responder. */
    SIGNING,         /* sigma-i. A responder holds core2. */
    VERIFYING,       /* sigma-i. */
    ENDED,
};

struct handshake {
    struct ake_host *host;
    enum flow flow;
    struct suite suite;
    const struct csidh_space *one_time_space;
    enum stage stage;
    uint32_t key_length;
    bool initiating;
    bool peer_is_fixed;                  /* In sigma-i only once the peer has named its card. */
    char peer_name[NAME_MAX_LENGTH + 1]; /* Until then the name that is wanted, if any. */
    uint8_t own_fingerprint[FINGERPRINT_BYTES], peer_fingerprint[FINGERPRINT_BYTES];
    uint8_t context[CONTEXT_BYTES], gate[GATE_BYTES];
    uint8_t th1[HASH_BYTES]; /* Which binds the later messages' gates. */
    uint8_t th[HASH_BYTES];  /* The latest transcript hash. */
    uint8_t ss_r[COMPONENT_SHARED_BYTES], hs[HASH_BYTES];
    uint8_t *held; /* See the stages. Allocated, since most of a handshake's life needs none. */
    size_t held_size;
};

/* What one event works with. */
struct event {
    struct handshake *handshake;
    const struct flow_shape *shape;
    const struct identity *identity;
    const struct card *peer; /* May be NULL until the peer is fixed. */
    struct handshake_step *step;
    struct fault *fault;
};

/* flows.c: the four events. */

bool flow_plan_first(const struct event *event);
bool flow_receive_first(const struct event *event, struct span message);
bool flow_receive(struct event *event, struct span message);
bool flow_resume(struct event *event, const struct job_list *done);
void handshake_drop_held(struct handshake *h);

/* gate.c */

/* gate = F(pair, or 64 zeros without a pairing, "gate"; fpI, fpR) */
void gate_derive(uint8_t gate[GATE_BYTES], const struct pairing *pairing, struct span initiator,
                 struct span responder);

/* The size of a message's header, nonce, keys and ciphertexts. */
size_t message_core_bytes(enum flow flow, struct suite suite, unsigned number);

/* Starts a message in the step, and returns the end of its header. */
uint8_t *message_begin(const struct event *event, unsigned number);

/* Appends the gate's MAC to the message that ends at `end`. */
void message_seal(const struct event *event, uint8_t *end);

/* Checks the header, the length and the gate, and strips the MAC. */
bool message_open(const struct event *event, struct span *message, unsigned number);

/* sigma.c */

static inline enum scheme last_signature_scheme(bool with_mldsa)
{
    return with_mldsa ? SCHEME_MLDSA65 : SCHEME_ED25519;
}

size_t sigma_auth_bytes(bool with_mldsa);

/* Our proof: the plan signs, and the seal writes auth at `end` and returns the new end, or NULL. */
bool sigma_plan_proof(const struct event *event);
uint8_t *sigma_seal_proof(const struct event *event, uint8_t *end, struct harvest *harvest);

/* The peer's proof: opening it fixes the peer and plans the verification of its signatures. */
bool sigma_open_proof(struct event *event, struct span auth);
bool sigma_take_verdict(const struct event *event, struct harvest *harvest);

/* hedge.c */

/* Seeds that stay secret while either the system's randomness or the identity does. */
struct seed_source hedged_source(struct ake_host *host, const struct identity *identity);

/* A plan for the step's jobs. */
struct plan hedged_plan(const struct event *event);

const struct csidh_space *one_time_space(const struct ake_host *host,
                                         const struct identity *identity);

/* identity.c, pairing.c and result.c */

struct span identity_kem_secret(const struct identity *identity);
bool mldsa_require(const char *name, struct fault *fault);
bool suites_check_equal(const struct identity *identity, const struct card *peer,
                        struct fault *fault);

/* Fills in all that follows from the flow and the cards, given result->master. The peer may be
 * NULL. */
void result_describe(struct ake_result *result, enum flow flow, bool initiating,
                     const struct card *own, const struct card *peer);

#endif
