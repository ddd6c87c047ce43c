#include "tests/crypto/ake/host.h"

#include <stdlib.h>

#include "crypto/suite/plan.h"

static bool has_fingerprint(const struct card *card, const uint8_t *fingerprint)
{
    return card != NULL && memcmp(card->fingerprint, fingerprint, FINGERPRINT_BYTES) == 0;
}

static const struct identity *find_identity(void *user, const uint8_t *fingerprint)
{
    const struct test_host *host = user;

    for (size_t i = 0; i < SLOTS; i++) {
        if (has_fingerprint(host->identities[i].card, fingerprint))
            return &host->identities[i];
    }
    return NULL;
}

static const struct card *find_peer(void *user, const uint8_t *fingerprint)
{
    const struct test_host *host = user;

    for (size_t i = 0; i < SLOTS; i++) {
        if (has_fingerprint(host->peers[i], fingerprint))
            return host->peers[i];
    }
    return NULL;
}

void test_host_start(struct test_host *host, void (*random)(void *bytes, size_t size))
{
    *host = (struct test_host){
        .ake = {host, find_identity, find_peer, random, .replays = replay_cache_new()},
        .backend = backend_choose(NULL),
    };
    if (host->ake.replays == NULL)
        abort();
}

void test_host_stop(struct test_host *host)
{
    for (size_t i = 0; i < SLOTS; i++) {
        identity_clear(&host->identities[i]);
        card_free(host->peers[i]);
    }
    for (size_t i = 0; i < JOB_LIST_MAX; i++)
        job_free(host->stock[i]);
    job_list_clear(&host->encapsulation);
    replay_cache_free(host->ake.replays);
}

static struct job *take_from_stock(void *user, uint32_t likeness)
{
    struct test_host *host = user;

    for (size_t i = 0; i < JOB_LIST_MAX; i++) {
        struct job *job = host->stock[i];

        if (job != NULL && job_likeness(job) == likeness) {
            host->stock[i] = NULL;
            return job;
        }
    }
    return NULL;
}

void test_host_run(struct test_host *host, struct job_list *list)
{
    struct job_list pending = {0};
    uint8_t actions = 0;

    if (host->encapsulation.count > 0)
        job_list_use_encapsulation(list, &host->encapsulation);
    job_list_draw_stock(list, take_from_stock, host);
    for (size_t i = 0; i < list->count; i++) {
        if (!job_is_done(list->jobs[i]))
            pending.jobs[pending.count++] = list->jobs[i];
    }
    job_list_run(host->backend, list);
    for (size_t i = 0; i < pending.count; i++) {
        host->counts.jobs++;
        host->counts.validations += pending.jobs[i]->validates;
        actions += job_is_action(pending.jobs[i]);
    }
    host->counts.actions += actions;
    if (actions > host->counts.most_actions_at_once)
        host->counts.most_actions_at_once = actions;
}

bool test_host_create(struct test_host *host, size_t slot, const char *name, struct suite suite,
                      const char *key_space, bool with_mldsa, struct fault *fault)
{
    uint8_t seed[JOB_SEED_BYTES];
    struct job_list list;

    identity_clear(&host->identities[slot]);
    host->ake.random(seed, sizeof seed);
    if (!identity_create_start(&list, suite, key_space, with_mldsa, seed, fault))
        return false;
    test_host_run(host, &list);
    bool ok = identity_create_finish(&host->identities[slot], name, &list, fault);
    job_list_clear(&list);
    return ok;
}

static bool is_in_suite(const struct card *card, struct suite suite)
{
    return card != NULL && card->suite.id == suite.id;
}

bool test_host_add_peer(struct test_host *host, size_t slot, struct card *card, struct fault *fault)
{
    bool ok = true;

    for (size_t i = 0; ok && i < SLOTS; i++) {
        const struct identity *identity = &host->identities[i];
        uint8_t seed[JOB_SEED_BYTES];
        struct job_list list;

        if (!is_in_suite(identity->card, card->suite))
            continue;
        host->ake.random(seed, sizeof seed);
        ok = pairing_start(&list, identity, card, seed, fault);
        test_host_run(host, &list);
        ok = ok && pairing_finish(&host->pairings[i][slot], identity, card, &list, fault);
        job_list_clear(&list);
    }
    card_free(ok ? host->peers[slot] : card);
    if (ok)
        host->peers[slot] = card;
    return ok;
}

bool test_host_choose(struct test_host *host, struct handshake_setup *setup, struct span message,
                      struct fault *fault)
{
    struct hello hello;

    if (!hello_read(&hello, setup->flow, setup->context, message, fault))
        return false;
    for (size_t i = 0; i < SLOTS; i++) {
        setup->identity = &host->identities[i];
        if (!is_in_suite(setup->identity->card, hello.suite))
            continue;
        if (setup->flow == FLOW_SIGMA_I ||
            (setup->flow == FLOW_OPTLS && hello_is_for(&hello, setup->identity)))
            return true;
        size_t match =
            gate_scan(&hello, (const uint8_t *)host->pairings[i] + offsetof(struct pairing, gate),
                      sizeof(struct pairing), SLOTS);
        if (flow_scans_peers(setup->flow) && match < SLOTS && host->peers[match] != NULL) {
            setup->peer = host->peers[match];
            setup->pairing = &host->pairings[i][match];
            return true;
        }
    }
    return gate_refuse(fault);
}

bool test_host_settle(struct test_host *host, struct handshake_step *step,
                      struct handshake *handshake, struct fault *fault)
{
    bool ok = handshake != NULL;

    while (ok && step->jobs.count > 0) {
        struct job_list list = step->jobs;

        test_host_run(host, &list);
        ok = handshake_resume(step, handshake, &list, fault);
        job_list_clear(&list);
    }
    return ok;
}
