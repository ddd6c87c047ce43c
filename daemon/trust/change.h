/* Changes to the identities, the peers and the state folder run one at a time, in a queue.
 *
 * A change is a chain of steps on the loop, with work on another thread between them: typically it
 * checks what was asked, writes a file, and then updates memory and answers. While it is the
 * current change, nothing else changes the identities or the cards. So what it checked stays true,
 * and its work may read both. That does not hold for pairings, which only the loop may read.
 */
#ifndef ISOKEX_TRUST_CHANGE_H
#define ISOKEX_TRUST_CHANGE_H

#include <sys/types.h>

#include "common/list.h"
#include "daemon/trust/state.h"

struct change;
struct host;

/* What a change made: the fields that apply to it. Valid during the call that receives it. */
struct change_result {
    const struct host *host;
    const void *context; /* The client's. */
    const struct peer *peer;
    const struct identity *identity;
    const char *address; /* To be printed on the identity's card. */
};

/* Whoever asked for a change. It gets one of `reply` and `refuse`, unless it abandons it. */
struct change_client {
    void *request; /* Passed to the callbacks. NULL if there is no client, or it has left. */
    uid_t uid;
    void (*wait)(void *request, struct change *change); /* Called before the other two. */
    void (*reply)(void *request, const struct change_result *result);
    void (*refuse)(void *request, const struct error *error);
    const void *context; /* Passed on in the result. */
};

/* False means a failure, with change->error set, and the client is then refused. The change is
 * freed after a step that neither starts more work nor pauses. */
typedef bool change_step(struct change *change);

/* The first member of whatever a change needs to remember. */
struct change {
    struct host *host;
    struct change_client client;
    struct error error;
    bool worked;            /* What the last work returned. */
    struct state_file file; /* What folder_write is to store. */

    change_step *work, *next;
    void (*clear)(struct change *change);
    bool paused;
    struct list link;
};

struct changes *changes_new(void);

/* Whether a change is under way. */
bool changes_are_busy(const struct host *host);

/* A zeroed and paused change of this size, or NULL. `clear` frees what the change holds. It and
 * `client` may be NULL. */
void *change_new(struct host *host, size_t size, const struct change_client *client,
                 void (*clear)(struct change *change));

/* The client has left. A paused change is freed, and any other is carried out all the same. */
void change_abandon(void *abandoned);

/* Calls `first` once this is the current change, which may be before this returns. */
void change_queue(struct change *change, change_step *first);

/* The same, ahead of those that wait. */
void change_queue_urgently(struct change *change, change_step *first);

/* For a step: runs `work` on another thread, and then `next` on the loop. Returns true. */
bool change_run(struct change *change, change_step *work, change_step *next);

/* For a step: lets other changes run once the step ends. This one lives on until it is queued. */
void change_pause(struct change *change);

/* For the last step: answers the client, if it is still there. Returns true. */
bool change_reply(struct change *change, struct change_result result);

/* Ends a paused change, and refuses its client with change->error. */
void change_fail(struct change *change);

#endif
