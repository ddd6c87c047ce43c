/* One engine for fsxy, bcnp, optls and sigma-i: a state machine without I/O, clock or threads.
 *
 * Each event (initiate, respond, receive, resume) either fails or fills in a step:
 *     jobs.count > 0     run them all, then call handshake_resume; nothing else is set
 *     message_size > 0   send the message
 *     established        the result is ready (an initiator gets it with the third message)
 * After a message that does not establish, call handshake_receive with the reply. Jobs may follow
 * jobs. A failure is final, and has wiped the handshake's secrets. Always end with handshake_free,
 * which is safe while jobs run, since they belong to the caller.
 *
 * A handshake keeps no pointer to an identity, card or pairing. It looks them up by fingerprint
 * when it needs them, and once more before it releases a key, so removing one revokes it.
 * The caller must apply service policy and refuse insecure suites. In sigma-i, a responder
 * learns who its peer is only from the result. */
#ifndef ISOKEX_AKE_HANDSHAKE_H
#define ISOKEX_AKE_HANDSHAKE_H

#include "crypto/ake/gate.h"
#include "crypto/ake/replay.h"

/* What all the handshakes of a process share. One thread uses it, and it outlives them. */
struct ake_host {
    void *user;
    /* NULL if there is none. The pointer need only last until the event returns.
     * find_peer gives only a card whose keys have been validated (pairing.h). */
    const struct identity *(*find_identity)(void *user, const uint8_t *fingerprint);
    const struct card *(*find_peer)(void *user, const uint8_t *fingerprint);

    void (*random)(void *bytes, size_t size); /* randombytes_buf, outside tests. */
    uint64_t start_time;                      /* Of the process, in wall-clock nanoseconds. */
    uint64_t counter; /* Of seeds drawn. Start it at 0, and then leave it. */

    /* The CSIDH key space of one-time keys. If it is NULL, or the suite's CSIDH set lacks it, they
     * use the identity's key space. */
    const char *one_time_key_space;
    struct replay_cache *replays;
};

/* Borrowed for the call only. */
struct handshake_setup {
    enum flow flow;
    const uint8_t *context; /* CONTEXT_BYTES, from context_hash. */
    const struct identity *identity;

    /* An initiator gives the name's newest card; in sigma-i, any card of that name and suite may
     * answer. An fsxy or bcnp responder gives the card whose gate matched. Other responders give
     * NULL for both. The card's keys must have been validated: the handshake does not do that. */
    const struct card *peer;
    const struct pairing *pairing;

    /* A sigma-i responder may insist on this name. Otherwise NULL. */
    const char *only_from;

    /* The length of the key that will be exported. Our nonce states it, and the handshake fails if
     * the peer's states another. With 0, as on a link, it is neither stated nor checked. */
    size_t key_length;
};

/* Holds secrets: wipe the result after use. Each event overwrites the whole step. */
struct handshake_step {
    struct job_list jobs; /* The caller now owns them: move them elsewhere, and clear them. */
    bool established;
    struct ake_result result;
    size_t message_size;
    uint8_t message[HANDSHAKE_MAX_MESSAGE_BYTES];
};

struct handshake;

/* The first step of both is always jobs. handshake_respond checks the gate again, then the key's
 * length, and then the replay cache. */
struct handshake *handshake_initiate(struct handshake_step *step, struct ake_host *host,
                                     const struct handshake_setup *setup, struct fault *fault);
struct handshake *handshake_respond(struct handshake_step *step, struct ake_host *host,
                                    const struct handshake_setup *setup, struct span message,
                                    struct fault *fault);

bool handshake_receive(struct handshake_step *step, struct handshake *handshake,
                       struct span message, struct fault *fault);

/* `done` is the last step's list with every job run. It must not be step->jobs itself.
 * The caller still clears it. */
bool handshake_resume(struct handshake_step *step, struct handshake *handshake,
                      const struct job_list *done, struct fault *fault);

/* Removes its first message from the replay cache, so that the peer may send it again. Call it only
 * if none of the handshake's jobs has run. */
void handshake_forget_first_message(const struct handshake *handshake);

/* Wipes it. Takes NULL. */
void handshake_free(struct handshake *handshake);

/* Rough CPU time of both ends' jobs together, for deadlines. */
uint64_t handshake_cost_microseconds(enum flow flow, struct suite suite);

/* The part of that which the initiator spends on the second message. */
uint64_t handshake_reply_cost_microseconds(enum flow flow, struct suite suite);

/* Makes a job for a one-time key that a later handshake of this identity can use. Each index from
 * 0 up stands for one slow component of the suite, and past the last the result is false.
 * *job has a fresh seed, or is NULL if memory is short. Run it, and keep it under its job_likeness
 * for job_list_draw_stock. */
bool handshake_job_ahead(struct job **job, struct ake_host *host, const struct identity *identity,
                         size_t index);

/* Whether this side of the flow makes a CSIDH encapsulation to the other side's card. */
bool handshake_encapsulates_slowly(enum flow flow, bool initiating, struct suite suite);

/* Makes the two jobs of that encapsulation, with a fresh seed, for a later handshake. The peer is
 * one that find_peer gave, in the identity's suite. Run them, and keep them for
 * job_list_use_encapsulation. False if memory is short. */
bool handshake_encapsulation_ahead(struct job_list *jobs, struct ake_host *host,
                                   const struct identity *identity, const struct card *peer);

#endif
