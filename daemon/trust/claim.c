#include "daemon/trust/claim.h"

#include <sodium.h>
#include <stdlib.h>
#include <strings.h>

#include "common/clock.h"
#include "daemon/trust/blocks.h"
#include "daemon/trust/peers.h"

/* Roughly what a verdict costs: most of it goes into decoding the certificates. */
#define JUDGING_US(chain_size) (300 + (uint32_t)(chain_size) / 2)

/* A verdict that a worker is to give. */
struct hearing {
    struct claim *claim;
    struct authorities *authorities;
    uint64_t authorities_serial;
    claim_judged *judged;
    void *owner;

    enum verdict verdict;
    struct vouching vouching;
    struct error error;
};

struct claim *claim_hold(struct claim *claim)
{
    claim->references++;
    return claim;
}

void claim_release(struct claim *claim)
{
    if (claim && --claim->references == 0) {
        card_free(claim->card);
        free(claim);
    }
}

struct claim *claim_new(struct span endorsement, struct error *error)
{
    struct endorsement parts;
    struct fault fault;
    const char *flaw = endorsement_parse(&parts, endorsement.bytes, endorsement.size);

    if (flaw)
        return FAIL_WITH(NULL, error, ERROR_CODE(INVALID), "the endorsement %s", flaw);
    struct card *card = card_parse(NULL, parts.card, parts.card_size, &fault);
    if (!card) {
        error_from_fault(error, &fault);
        error_prefix(error, "in the endorsement, ");
        return NULL;
    }
    struct claim *claim = malloc(sizeof *claim + endorsement.size);
    if (!claim) {
        card_free(card);
        error_no_memory(error);
        return NULL;
    }
    *claim = (struct claim){.references = 1, .card = card, .size = endorsement.size};
    span_append(claim->bytes, endorsement);
    endorsement_parse(&claim->parts, claim->bytes, claim->size);
    return claim;
}

/* Why no authority may vouch for the card, whatever its certificate says. NULL if one may. */
static const char *find_objection(const struct host *host, const struct claim *claim)
{
    const char *name = claim->card->name;

    if (strcasecmp(name, host->name) == 0)
        return "that is this host's own name";
    if (blocks_contain(host, name))
        return "that name is blocked; to undo that, run: isokex peer unblock NAME";
    if (peers_have_name_in_any_case(host, name))
        return "that name is pinned to a card, by the roster or by `peer add`";
    if (identities_share_a_key(host, claim->card))
        return "its card holds a key of this host";
    if (claim->parts.expires <= clock_unix_seconds())
        return "it has expired; on that host, run: isokex endorse";
    return NULL;
}

bool claim_may_stand(const struct host *host, const struct claim *claim, struct error *error)
{
    const char *objection = find_objection(host, claim);
    struct fault fault;

    if (objection)
        return FAIL(error, ERROR_CODE(DENIED), "the endorsement of \"%s\" is refused: %s",
                    claim->card->name, objection);
    return authorities_cover(host->authorities, claim->card->name, error) &&
           (classical_require(claim->card->suite, &fault) || error_from_fault(error, &fault));
}

bool claim_is_vouched_for(const struct host *host, const struct claim *claim)
{
    return claim->judged_by == host->authorities_serial && clock_unix_seconds() < claim->crls_until;
}

static struct hearing hearing_of(const struct host *host, struct claim *claim)
{
    return (struct hearing){.claim = claim,
                            .authorities = host->authorities,
                            .authorities_serial = host->authorities_serial};
}

static void hear(void *data)
{
    struct hearing *hearing = data;

    hearing->verdict =
        authorities_verify(&hearing->vouching, hearing->authorities, &hearing->claim->parts,
                           hearing->claim->card, clock_unix_seconds(), &hearing->error);
}

static void record_verdict(const struct hearing *hearing)
{
    struct claim *claim = hearing->claim;

    if (hearing->authorities_serial < claim->judged_by)
        return;
    claim->judged_by = hearing->verdict == VERDICT_REFUSED ? 0 : hearing->authorities_serial;
    claim->crls_until = 0;
    if (hearing->verdict == VERDICT_VOUCHED) {
        claim->crls_until = hearing->vouching.crls_until;
        claim->card->vouched = hearing->vouching.standing;
    }
}

static void on_heard(void *data, bool cancelled)
{
    struct hearing *hearing = data;

    if (!cancelled) {
        record_verdict(hearing);
        hearing->judged(hearing->owner, hearing->verdict, &hearing->error);
    }
    authorities_release(hearing->authorities);
    claim_release(hearing->claim);
    free(hearing);
}

struct pool_task *claim_judge(struct host *host, struct claim *claim, enum pool_class class,
                              uint64_t user, claim_judged *judged, void *owner)
{
    struct hearing *hearing = malloc(sizeof *hearing);

    if (!hearing)
        return NULL;
    *hearing = hearing_of(host, claim_hold(claim));
    hearing->judged = judged;
    hearing->owner = owner;
    authorities_hold(hearing->authorities);

    struct pool_task *task = pool_run_call(
        host->pool, class, user, JUDGING_US(claim->parts.chain_size), hear, on_heard, hearing);
    if (!task)
        on_heard(hearing, true);
    return task;
}

bool claim_judge_here(struct host *host, struct claim *claim, struct error *error)
{
    struct hearing hearing = hearing_of(host, claim);

    hear(&hearing);
    record_verdict(&hearing);
    if (hearing.verdict != VERDICT_VOUCHED)
        *error = hearing.error;
    return hearing.verdict == VERDICT_VOUCHED;
}

struct pool_task *claim_validate(struct host *host, const struct claim *claim,
                                 enum pool_class class, uint64_t user, pool_jobs_done *done,
                                 void *owner, struct error *error)
{
    uint8_t seed[JOB_SEED_BYTES]; /* It only picks points on a public curve. */
    struct job_list jobs = {0};
    struct fault fault;

    randombytes_buf(seed, sizeof seed);
    if (!card_validation_start(&jobs, claim->card, seed, &fault)) {
        error_from_fault(error, &fault);
        return NULL;
    }
    struct pool_task *task = pool_run_jobs(host->pool, class, user, &jobs, done, owner);
    if (!task)
        error_no_memory(error);
    return task;
}

bool claim_take_validation(struct claim *claim, const struct job_list *jobs, struct error *error)
{
    struct fault fault;

    if (card_validation_finish(jobs, &fault)) {
        claim->has_valid_keys = true;
        return true;
    }
    error_from_fault(error, &fault);
    error_prefix(error, "in the endorsement of \"%s\", ", claim->card->name);
    return false;
}
