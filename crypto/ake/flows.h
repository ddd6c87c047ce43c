/* The state of a handshake, and the steps that advance it. For crypto/ake only.
 * The names follow docs/protocol.md. */
#ifndef ISOKEX_AKE_FLOWS_H
#define ISOKEX_AKE_FLOWS_H

#include "crypto/ake/handshake.h"
#include "crypto/suite/kem.h"

enum handshake_stage {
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
    enum handshake_stage stage;
    uint32_t key_length;
    bool initiating;
    bool peer_is_fixed;                  /* In sigma-i, false until its proof has arrived. */
    char peer_name[NAME_MAX_LENGTH + 1]; /* Until then, the name that is required, or "". */
    uint8_t own_fingerprint[FINGERPRINT_BYTES], peer_fingerprint[FINGERPRINT_BYTES];
    uint8_t context[CONTEXT_BYTES], gate[GATE_BYTES];
    uint8_t th1[HASH_BYTES]; /* The hash up to message 1. Later messages' MACs cover it. */
    uint8_t th[HASH_BYTES];  /* The latest transcript hash. */
    uint8_t ss_r[COMPONENT_SHARED_BYTES], hs[HASH_BYTES];
    uint8_t *held; /* What the stage "holds". It is allocated apart, since most stages need none. */
    size_t held_size;
};

/* What one call of handshake_initiate, _respond, _receive or _resume works with. */
struct handshake_event {
    struct handshake *handshake;
    const struct flow_shape *shape;
    struct kem once, lasting; /* The suite in its one-time and its static form. */
    const struct identity *identity;
    const struct card *peer; /* May be NULL until the peer is fixed. */
    struct handshake_step *step;
    struct plan plan; /* For the step's jobs. */
    struct fault *fault;
};

/* The work of those four calls, in that order. */
bool flow_plan_first(struct handshake_event *event);
bool flow_receive_first(struct handshake_event *event, struct span message);
bool flow_receive(struct handshake_event *event, struct span message);
bool flow_resume(struct handshake_event *event, const struct job_list *done);

/* Wipes and frees h->held. */
void handshake_drop_held(struct handshake *h);

#endif
