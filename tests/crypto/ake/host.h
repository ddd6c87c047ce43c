/* A minimal host that can run handshakes: a few slots, a seeded generator, and jobs run inline. */
#ifndef ISOKEX_TESTS_CRYPTO_AKE_HOST_H
#define ISOKEX_TESTS_CRYPTO_AKE_HOST_H

#include "crypto/ake/handshake.h"

#define SLOTS 4

struct test_host {
    struct ake_host ake;
    const struct backend *backend;
    struct identity identities[SLOTS]; /* An empty slot has no card. The older comes first. */
    struct card *peers[SLOTS];
    struct pairing pairings[SLOTS][SLOTS]; /* By identity, then by peer. */
    struct job *stock[JOB_LIST_MAX];
    struct job_list encapsulation; /* Made ahead, unless it is empty. */
    struct {
        uint8_t jobs, actions, validations, most_actions_at_once;
    } counts;
};

void test_host_start(struct test_host *host, void (*random)(void *bytes, size_t size));
void test_host_stop(struct test_host *host);

/* Replaces jobs with those made ahead where it can. Runs and counts the other jobs. */
void test_host_run(struct test_host *host, struct job_list *list);

bool test_host_create(struct test_host *host, size_t slot, const char *name, struct suite suite,
                      const char *key_space, bool with_mldsa, struct fault *fault);

/* Takes the card, and pairs it with every identity in its suite. Keeps it only on success. */
bool test_host_add_peer(struct test_host *host, size_t slot, struct card *card,
                        struct fault *fault);

/* Completes a responder's setup from a first message, as gate.h describes. */
bool test_host_choose(struct test_host *host, struct handshake_setup *setup, struct span message,
                      struct fault *fault);

/* Runs jobs until the step has a message or a result. */
bool test_host_settle(struct test_host *host, struct handshake_step *step,
                      struct handshake *handshake, struct fault *fault);

#endif
