/* A response from the daemon, checked and converted to the public structs of isokex.h. */
#ifndef ISOKEX_LIBCLIENT_REPLY_H
#define ISOKEX_LIBCLIENT_REPLY_H

#include <isokex.h>
#include <sys/queue.h>

#include "proto/arena.h"
#include "proto/isokex.pb-c.h"

#define EPOCH_SIZE 16
#define KEY_ID_SIZE 16
#define FINGERPRINT_SIZE 32

/* The public structs point into the response. Both, and this struct too, live in `arena`. */
struct reply {
    STAILQ_ENTRY(reply) link; /* In its call's list of unread replies. */
    struct arena arena;
    const Isokex__Response *response; /* NULL for an expiry event that the library made itself. */
    struct isokex_key key, *batch;
    struct isokex_bytes bytes; /* A handshake message, an envelope, or the cursor of a list. */
    struct isokex_identity *identities;
    struct isokex_peer *peers;
    struct isokex_counter *counters;
    const char *const *texts;
    size_t batch_size, identity_count, peer_count, counter_count, text_count;
    struct isokex_event event;
    union {
        struct isokex_diagnosis diagnosis;
        struct isokex_primitive primitive;
        struct isokex_daemon daemon;
        struct isokex_grant grant;
        struct isokex_endorsement endorsement;
        uint8_t expired_epoch[EPOCH_SIZE];
    };
};

/* An empty reply, or NULL if out of memory. */
struct reply *reply_new(void);

/* Wipes the reply. Takes NULL. */
void reply_free(struct reply *reply);

/* Parses a frame's body. Gives ISOKEX_PROTOCOL if it is malformed, or ISOKEX_NO_MEMORY; *result is
 * then NULL. */
enum isokex_code reply_parse(struct reply **result, const uint8_t *body, size_t size);

/* Needs a reply whose response is an error. An unknown code becomes ISOKEX_INTERNAL. */
enum isokex_code reply_error_code(const struct reply *reply);

#endif
