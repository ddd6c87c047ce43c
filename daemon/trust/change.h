/* Changes to the identities, the peers and the state folder take turns, one at a time.
 *
 * A change is a chain of steps on the loop, with work off the loop between them: typically it
 * checks a wish, writes a file, and then updates memory and answers. While it has the turn, nothing
 * else changes the identities or the cards. So what it checked stays true, and its work may read
 * both. Pairings are not covered: they belong to the loop.
 */
#ifndef ISOKEX_TRUST_CHANGE_H
#define ISOKEX_TRUST_CHANGE_H

#include "daemon/server/request.h"
#include "daemon/system/background.h"
#include "daemon/trust/state.h"
#include "daemon/util/list.h"

struct change;
struct host;

/* False means a failure, with change->error set. After a step that fails, the request is refused.
 * The change is freed after a step that neither goes on to more work nor pauses. */
typedef bool change_step(struct change *change);

/* The first member of whatever a change needs to remember. */
struct change {
    struct host *host;
    struct request *request; /* NULL if there is none, or once its client has left. */
    uid_t uid;               /* The caller's. */
    struct error error;
    bool worked; /* What the last work returned. */

    /* For folder_write. A file without bytes is deleted. */
    char file_name[80];
    enum state_kind kind;
    struct state_file file;

    change_step *work, *next, *after_saving;
    void (*clear)(struct change *change);
    bool paused;
    struct list link;
};

struct changes {
    struct list waiting;
    struct change *current;
    struct errand errand;
};

/* A zeroed and paused change of this size, or NULL. It takes over the request, if there is one.
 * `clear` frees what it holds, and may be NULL. If the client leaves, a paused change is freed, and
 * any other is carried out all the same. */
void *change_new(struct host *host, size_t size, struct request *request,
                 void (*clear)(struct change *change));

/* Calls `first` once the change has the turn, which may be before this returns. */
void change_queue(struct change *change, change_step *first);

/* The same, ahead of those that wait. */
void change_queue_urgently(struct change *change, change_step *first);

/* For a step: runs `work` off the loop, and then `next`. Returns true. */
bool change_run(struct change *change, change_step *work, change_step *next);

/* For a step: gives up the turn when the step ends, and lives on until it is queued again. */
void change_pause(struct change *change);

/* Both end a paused change. The first refuses its request with change->error. */
void change_fail(struct change *change);
void change_free(struct change *change);

#endif
