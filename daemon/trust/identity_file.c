#include "daemon/trust/identity_file.h"

#include <sodium.h>
#include <stdio.h>

#include "daemon/trust/host.h"
#include "daemon/util/secret.h"

/* In the file, each identity follows le64(created) and le32(its size). */
#define RECORD_HEADER_BYTES 12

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
    /* A suite's second identity may still lack pairings, if the daemon stopped soon after making
     * it. */
    identity->shown = !identities_in_suite(host, keys->card->suite, 0);
    identities_append(host, identity);
    if (repeated || identities_in_suite(host, keys->card->suite, IDENTITIES_PER_SUITE))
        return damaged(host, "it holds too many identities in one suite", error);
    return strcmp(keys->card->name, identities_at(host, 0)->card->name) == 0 ||
           damaged(host, "its identities differ in their names", error);
}

static bool parse(void *context, const char *name, struct span body, struct error *error)
{
    struct host *host = context;

    (void)name;
    if (!body.size)
        return damaged(host, "it holds no identity", error);
    while (body.size) {
        size_t size = body.size < RECORD_HEADER_BYTES ? 0 : load_le32(body.bytes + 8);

        if (!size || size > body.size - RECORD_HEADER_BYTES)
            return damaged(host, "an identity is cut short", error);
        if (identities_count(host) == MAX_IDENTITIES)
            return damaged(host, "it holds too many identities", error);
        uint64_t created = load_le32(body.bytes) | (uint64_t)load_le32(body.bytes + 4) << 32;
        if (!load_one(host, created, SPAN(body.bytes + RECORD_HEADER_BYTES, size), error))
            return false;
        body =
            SPAN(body.bytes + RECORD_HEADER_BYTES + size, body.size - RECORD_HEADER_BYTES - size);
    }
    memcpy(host->name, identities_at(host, 0)->card->name, sizeof host->name);
    return true;
}

struct removed_suite_file removed_suite_file(struct suite suite)
{
    struct removed_suite_file file;

    snprintf(file.name, sizeof file.name, "%s.removed", suite_name(suite).text);
    return file;
}

bool identity_file_load(struct host *host, struct error *error)
{
    return state_load(&host->state, IDENTITIES_FILE, STATE_IDENTITIES, parse, host, error);
}

bool identity_file_encode(struct state_file *file, const struct host *host,
                          const struct identity_edit *edit, struct error *error)
{
    uint8_t record[RECORD_HEADER_BYTES + IDENTITY_MAX_STORED_BYTES];
    struct own_identity *all[MAX_IDENTITIES];
    size_t count = identities_arrange(all, host, edit);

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
