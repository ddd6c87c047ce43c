/* Usage: mlkem_speed [portable-][kept-]{keygen,encaps,decaps}-{768,1024} COUNT
 *
 * Prints the mean CPU nanoseconds of one operation on fresh random keys. A kept key was expanded
 * before the clock starts. Without `portable`, it runs on the fastest back end. */
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "crypto/mlkem/mlkem.h"

/* Reading the clock takes a system call, so each reading covers this many operations. */
#define GROUP 16
#define ROOM MLKEM_SECRET_BYTES(MLKEM_MAX_RANK) /* Enough for any key or ciphertext. */

enum step {
    KEYGEN,
    ENCAPS,
    DECAPS,
};

struct mlkem_case {
    const struct backend *backend;
    const struct mlkem_set *set;
    enum step step;
    bool kept;
};

static struct mlkem_exchange {
    struct mlkem_expanded expanded;
    uint8_t coins[MLKEM_KEYGEN_COINS + MLKEM_ENCAPS_COINS];
    uint8_t public_key[ROOM], secret_key[ROOM], ciphertext[ROOM];
    uint8_t sent[MLKEM_SHARED_BYTES], received[MLKEM_SHARED_BYTES];
} exchanges[GROUP];

/* Moves past the prefix, if the text has it. */
static bool skip(const char **text, const char *prefix)
{
    bool found = strncmp(*text, prefix, strlen(prefix)) == 0;

    *text += found ? strlen(prefix) : 0;
    return found;
}

static bool parse_case(struct mlkem_case *trial, const char *text)
{
    static const char *const steps[] = {"keygen-", "encaps-", "decaps-"};

    trial->backend = backend_choose(skip(&text, "portable-") ? "portable" : NULL);
    trial->kept = skip(&text, "kept-");
    for (trial->step = trial->kept ? ENCAPS : KEYGEN; trial->step <= DECAPS; trial->step++) {
        if (skip(&text, steps[trial->step])) {
            trial->set = strcmp(text, "768") == 0 ? &mlkem768 : &mlkem1024;
            return strcmp(text, trial->set->name + strlen("ML-KEM-")) == 0;
        }
    }
    return false;
}

static bool run_step(struct mlkem_exchange *e, const struct mlkem_case *trial, enum step step)
{
    const struct mlkem_expanded *expanded = trial->kept ? &e->expanded : NULL;

    if (step == KEYGEN) {
        mlkem_keygen(trial->backend, trial->set, e->public_key, e->secret_key, e->coins);
        if (trial->kept)
            mlkem_expand(trial->backend, trial->set, &e->expanded, e->public_key);
        return true;
    }
    if (step == ENCAPS)
        return mlkem_encaps(trial->backend, trial->set, e->ciphertext, e->sent, e->public_key,
                            expanded, e->coins + MLKEM_KEYGEN_COINS) == CRYPTO_OK;
    return mlkem_decaps(trial->backend, trial->set, e->received, e->secret_key, expanded,
                        e->ciphertext) == CRYPTO_OK &&
           memcmp(e->sent, e->received, sizeof e->sent) == 0;
}

/* Runs fresh exchanges as far as the case's step, and adds that one's time to the total. */
static bool time_group(double *total, const struct mlkem_case *trial)
{
    double start = 0;
    bool good = true;

    for (size_t i = 0; i < GROUP; i++)
        randombytes_buf(exchanges[i].coins, sizeof exchanges[i].coins);
    for (enum step step = KEYGEN; step <= trial->step; step++) {
        start = (double)clock_ns(CLOCK_THREAD_CPUTIME_ID);
        for (size_t i = 0; i < GROUP; i++)
            good &= run_step(&exchanges[i], trial, step);
    }
    *total += (double)clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
    return good;
}

int main(int argc, char **argv)
{
    unsigned long count = argc == 3 ? strtoul(argv[2], NULL, 10) : 0, done = 0;
    struct mlkem_case trial;
    double total = 0;

    if (count == 0 || !parse_case(&trial, argv[1])) {
        fputs("usage: mlkem_speed [portable-][kept-]{keygen,encaps,decaps}-{768,1024} COUNT\n",
              stderr);
        return 2;
    }
    if (sodium_init() < 0) {
        fputs("mlkem_speed: libsodium cannot start\n", stderr);
        return 1;
    }
    for (; done < count; done += GROUP) {
        if (!time_group(&total, &trial)) {
            fputs("mlkem_speed: an exchange failed\n", stderr);
            return 1;
        }
    }
    printf("%.0f\n", total / (double)done);
    return 0;
}
