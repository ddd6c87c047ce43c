#include "daemon/trust/introduction.h"

#include <stdlib.h>

#include "daemon/trust/endorsed.h"

struct introduction {
    struct host *host;
    struct claim *claim;
    uint64_t user;
    struct pool_task *task;
    introduction_done *done;
    void *owner;
};

void introduction_cancel(struct introduction *introduction)
{
    if (introduction) {
        pool_cancel(introduction->task);
        claim_release(introduction->claim);
    }
    free(introduction);
}

/* With a NULL error, the claim has passed every check. */
static void end(struct introduction *introduction, const struct error *error)
{
    introduction_done *done = introduction->done;
    void *owner = introduction->owner;
    struct error refusal;
    const struct peer *peer =
        error ? NULL : endorsed_adopt(introduction->host, introduction->claim, &refusal);

    introduction_cancel(introduction);
    done(owner, peer, error || peer ? error : &refusal);
}

static enum pool_class class_of(uint64_t user, enum pool_class for_local_user)
{
    return user & POOL_USER_PEER ? POOL_PEER : for_local_user;
}

static void on_validated(void *owner, struct job_list *jobs)
{
    struct introduction *introduction = owner;
    struct error error;

    introduction->task = NULL;
    end(introduction, claim_take_validation(introduction->claim, jobs, &error) ? NULL : &error);
}

static void on_judged(void *owner, enum verdict verdict, const struct error *refusal)
{
    struct introduction *introduction = owner;
    struct error error;

    introduction->task = NULL;
    if (verdict != VERDICT_VOUCHED || introduction->claim->has_valid_keys) {
        end(introduction, verdict == VERDICT_VOUCHED ? NULL : refusal);
        return;
    }
    introduction->task = claim_validate(introduction->host, introduction->claim,
                                        class_of(introduction->user, POOL_STARTED),
                                        introduction->user, on_validated, introduction, &error);
    if (!introduction->task)
        end(introduction, &error);
}

static bool begin(struct introduction *introduction, const char *name, struct error *error)
{
    struct host *host = introduction->host;
    struct claim *claim = introduction->claim;
    enum pool_class class = class_of(introduction->user, POOL_NEW);

    if (name && strcmp(name, claim->card->name) != 0)
        return FAIL(error, ERROR_CODE(DENIED), "the endorsement is that of \"%s\", not of \"%s\"",
                    claim->card->name, name);
    if (!claim_may_stand(host, claim, error) ||
        !pool_admits(host->pool, class, introduction->user, error))
        return false;
    introduction->task =
        claim_judge(host, claim, class, introduction->user, on_judged, introduction);
    return introduction->task || error_no_memory(error);
}

struct introduction *introduction_start(struct host *host, struct span endorsement,
                                        const char *name, uint64_t user, introduction_done *done,
                                        void *owner, struct error *error)
{
    struct introduction *introduction = malloc(sizeof *introduction);

    if (!introduction) {
        error_no_memory(error);
        return NULL;
    }
    *introduction = (struct introduction){
        host, endorsed_claim(host, endorsement, error), user, NULL, done, owner};
    if (introduction->claim && begin(introduction, name, error))
        return introduction;
    introduction_cancel(introduction);
    return NULL;
}
