#include "daemon/trust/internal.h"

#include "daemon/exchange/exchange.h"
#include "daemon/util/secret.h"

#include <sodium.h>
#include <stdlib.h>
#include <time.h>

/* In the file, each identity follows le64(created) and le32(its size). */
#define RECORD_HEADER_BYTES 12

const struct identity *identities_at(const struct host *host, size_t index)
{
    return index < host->identity_count ? &host->identities[index]->keys : NULL;
}

const struct identity *identities_in_suite(const struct host *host, struct suite suite,
                                           size_t index)
{
    for (size_t i = 0; i < host->identity_count; i++)
        if (host->identities[i]->keys.card->suite.id == suite.id && index-- == 0)
            return &host->identities[i]->keys;
    return NULL;
}

const struct identity *identities_find(const struct host *host, const uint8_t *fingerprint)
{
    for (size_t i = 0; i < host->identity_count; i++)
        if (memcmp(host->identities[i]->keys.card->fingerprint, fingerprint, FINGERPRINT_BYTES) ==
            0)
            return &host->identities[i]->keys;
    return NULL;
}

const struct identity *identities_find_recent(const struct host *host, const uint8_t *fingerprint)
{
    list_for_each(link, &host->retired) {
        const struct identity *keys = &container_of(link, struct own_identity, link)->keys;

        if (memcmp(keys->card->fingerprint, fingerprint, FINGERPRINT_BYTES) == 0)
            return keys;
    }
    return identities_find(host, fingerprint);
}

bool identities_share_a_key(const struct host *host, const struct card *card)
{
    for (size_t i = 0; i < host->identity_count; i++)
        if (cards_share_a_key(host->identities[i]->keys.card, card))
            return true;
    return false;
}

void identity_describe(Isokex__Identity *message, struct suite_name *suite, const struct host *host,
                       const struct identity *identity)
{
    struct card *card = identity->card;

    *suite = suite_name(card->suite);
    isokex__identity__init(message);
    message->name = card->name;
    message->suite = suite->text;
    message->fingerprint = (ProtobufCBinaryData){FINGERPRINT_BYTES, card->fingerprint};
    message->sign = card->has_mldsa ? "ed25519+mldsa65" : "ed25519";
    if (identity->space)
        message->key_space = (char *)identity->space->name;
    message->insecure = suite_is_insecure(card->suite);
    message->pending = identities_in_suite(host, card->suite, 0) != identity;
}

void identities_describe(struct identity_messages *messages, const struct host *host)
{
    messages->count = 0;
    for (size_t i = 0; i < host->identity_count; i++) {
        size_t at = messages->count;

        if (!host->identities[i]->shown)
            continue;
        messages->pointers[messages->count++] = &messages->messages[at];
        identity_describe(&messages->messages[at], &messages->suites[at], host,
                          &host->identities[i]->keys);
    }
}

void own_identity_free(struct own_identity *identity)
{
    if (identity)
        identity_clear(&identity->keys);
    secret_free(identity, sizeof *identity);
}

void identities_expire(struct host *host)
{
    list_for_each(link, &host->retired) {
        struct own_identity *retired = container_of(link, struct own_identity, link);

        if (!exchanges_use_identity(host->daemon->exchanges, retired->keys.card->fingerprint)) {
            list_remove(link);
            own_identity_free(retired);
        }
    }
}

void identities_free(struct host *host)
{
    list_for_each(link, &host->retired)
        own_identity_free(container_of(link, struct own_identity, link));
    while (host->identity_count)
        own_identity_free(host->identities[--host->identity_count]);
}

static bool damaged(const struct host *host, const char *cause, struct error *error)
{
    return state_damaged(&host->state, IDENTITIES_FILE, STATE_IDENTITIES, cause, error);
}

static bool load_one(struct host *host, uint64_t created, struct span stored, struct error *error)
{
    struct own_identity *identity = secret_alloc(sizeof *identity);
    struct fault fault;

    if (!identity)
        return error_no_memory(error);
    struct identity *keys = &identity->keys;
    if (!identity_load(keys, stored, &fault)) {
        own_identity_free(identity);
        if (fault.code == FAULT_INVALID)
            return damaged(host, fault.text, error);
        return FAIL(error, 0, "%s/" IDENTITIES_FILE ": %s", host->state.path, fault.text);
    }
    bool repeated = identities_find(host, keys->card->fingerprint);
    identity->created = created;
    /* The daemon may have stopped in the middle of a rotation. */
    identity->shown = !identities_in_suite(host, keys->card->suite, 0);
    host->identities[host->identity_count++] = identity;
    if (repeated || identities_in_suite(host, keys->card->suite, IDENTITIES_PER_SUITE))
        return damaged(host, "it holds too many identities in one suite", error);
    return strcmp(keys->card->name, host->identities[0]->keys.card->name) == 0 ||
           damaged(host, "its identities differ in their names", error);
}

static bool parse(struct host *host, struct span body, struct error *error)
{
    if (!body.size)
        return damaged(host, "it holds no identity", error);
    while (body.size) {
        size_t size = body.size < RECORD_HEADER_BYTES ? 0 : load_le32(body.bytes + 8);

        if (!size || size > body.size - RECORD_HEADER_BYTES)
            return damaged(host, "an identity is cut short", error);
        if (host->identity_count == MAX_IDENTITIES)
            return damaged(host, "it holds too many identities", error);
        uint64_t created = load_le32(body.bytes) | (uint64_t)load_le32(body.bytes + 4) << 32;
        if (!load_one(host, created, SPAN(body.bytes + RECORD_HEADER_BYTES, size), error))
            return false;
        body =
            SPAN(body.bytes + RECORD_HEADER_BYTES + size, body.size - RECORD_HEADER_BYTES - size);
    }
    memcpy(host->name, host->identities[0]->keys.card->name, sizeof host->name);
    return true;
}

bool identities_load(struct host *host, struct error *error)
{
    struct state_file file;
    bool ok = state_read(&host->state, IDENTITIES_FILE, STATE_IDENTITIES, &file, error) &&
              (!file.bytes || parse(host, state_body(&file), error));

    state_file_free(&file);
    return ok;
}

struct own_identity *identities_finish(const struct host *host, const struct job_list *jobs,
                                       struct error *error)
{
    struct own_identity *fresh = secret_alloc(sizeof *fresh);
    struct fault fault;

    if (!fresh) {
        error_no_memory(error);
        return NULL;
    }
    fresh->created = (uint64_t)time(NULL);
    if (identity_create_finish(&fresh->keys, host->name, jobs, &fault))
        return fresh;
    error_from_fault(error, &fault);
    own_identity_free(fresh);
    return NULL;
}

/* A new identity goes next to its elder, so that the first suite stays first when that is retired.
 * Returns the count. */
static size_t arrange(struct own_identity *all[MAX_IDENTITIES], const struct host *host,
                      struct own_identity *added, const struct identity *removed)
{
    const struct identity *elder =
        added ? identities_in_suite(host, added->keys.card->suite, 0) : NULL;
    size_t count = 0;

    for (size_t i = 0; i < host->identity_count; i++) {
        if (host->identities[i] != own(removed))
            all[count++] = host->identities[i];
        if (elder && host->identities[i] == own(elder))
            all[count++] = added;
    }
    if (added && !elder)
        all[count++] = added;
    return count;
}

bool identities_encode(struct state_file *file, const struct host *host, struct own_identity *added,
                       const struct identity *removed, struct error *error)
{
    uint8_t record[RECORD_HEADER_BYTES + IDENTITY_MAX_STORED_BYTES];
    struct own_identity *all[MAX_IDENTITIES];
    size_t count = arrange(all, host, added, removed);

    if (!state_reserve(file, count * sizeof record, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        size_t size = identity_store(record + RECORD_HEADER_BYTES, &all[i]->keys);

        store_le(record, 8, all[i]->created);
        store_le(record + 8, 4, size);
        state_append(file, record, RECORD_HEADER_BYTES + size);
    }
    sodium_memzero(record, sizeof record);
    return true;
}

static void rearrange(struct host *host, struct own_identity *added, const struct identity *removed)
{
    struct own_identity *all[MAX_IDENTITIES] = {0};

    host->identity_count = arrange(all, host, added, removed);
    memcpy(host->identities, all, sizeof all);
}

void identities_add(struct host *host, struct own_identity *identity)
{
    rearrange(host, identity, NULL);
}

void identities_remove(struct host *host, const struct identity *identity)
{
    rearrange(host, NULL, identity);
    pairings_forget_identity(host, identity);
    list_append(&host->retired, &own(identity)->link);
}

struct identity_plan identities_plan(const struct host *host, struct suite suite,
                                     const struct identity *older)
{
    const struct config *config = host->config;
    struct identity_plan plan = {.suite = suite, .with_mldsa = older && older->card->has_mldsa};
    const struct csidh_space *space;
    struct fault fault;

    if (config->key_space && suite_key_space(&space, suite, config->key_space, &fault))
        plan.key_space = config->key_space;
    else if (older && older->space)
        plan.key_space = older->space->name;
    /* config_load has checked it. */
    if (config->sign)
        identity_parse_signing(&plan.with_mldsa, config->sign, &fault);
    return plan;
}

struct pool_task *identities_generate(struct host *host, const struct identity_plan *plan,
                                      pool_jobs_done *done, void *owner, struct error *error)
{
    uint8_t seed[JOB_SEED_BYTES];
    struct job_list jobs = {0};
    struct pool_task *task = NULL;
    struct fault fault;

    randombytes_buf(seed, sizeof seed);
    if (!identity_create_start(&jobs, plan->suite, plan->key_space, plan->with_mldsa, seed, &fault))
        error_from_fault(error, &fault);
    else if (!(task = pool_run_jobs(host->daemon->pool, POOL_STARTED, host->owner, &jobs, done,
                                    owner)))
        error_no_memory(error);
    sodium_memzero(seed, sizeof seed);
    return task;
}
