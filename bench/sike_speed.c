/* Usage: sike_speed [batch-]{keygen,encaps,decaps}-{434,503,610,751} COUNT
 *
 * Prints the mean CPU nanoseconds of one operation on fresh random keys. A batch has a job in each
 * lane. $ISOKEX_BACKEND names a back end other than the fastest. */
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "tests/crypto/sike/jobs.h"

struct timed_case {
    const struct sike_set *set;
    enum sike_operation operation;
    size_t width;
};

static bool parse_case(struct timed_case *trial, const char *text, size_t lanes)
{
    static const char *const operations[] = {"keygen", "encaps", "decaps"};
    bool batch = strncmp(text, "batch-", strlen("batch-")) == 0;
    char name[32];

    for (size_t prime = 0; prime < SIKE_PRIME_COUNT; prime++) {
        for (int operation = SIKE_KEYGEN; operation <= SIKE_DECAPS; operation++) {
            *trial = (struct timed_case){&sike_sets[prime], operation, batch ? lanes : 1};
            snprintf(name, sizeof name, "%s%s-%s", batch ? "batch-" : "", operations[operation],
                     trial->set->name + strlen("sikep"));
            if (strcmp(name, text) == 0)
                return true;
        }
    }
    return false;
}

/* Runs fresh exchanges as far as the case's operation, and adds that one's time to the total. */
static bool time_once(double *total, const struct backend *backend, const struct timed_case *trial)
{
    struct sike_exchange exchanges[BACKEND_MAX_LANES] = {0};
    double start = 0;
    bool good = true;

    for (size_t i = 0; i < trial->width; i++)
        randombytes_buf(exchanges[i].coins, sizeof exchanges[i].coins);
    for (enum sike_operation step = SIKE_KEYGEN; step <= trial->operation; step++) {
        start = (double)clock_ns(CLOCK_THREAD_CPUTIME_ID);
        good &= exchanges_run(backend, trial->set, step, exchanges, trial->width);
    }
    *total += (double)clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
    for (size_t i = 0; trial->operation == SIKE_DECAPS && i < trial->width; i++)
        good &= memcmp(exchanges[i].sent, exchanges[i].received, trial->set->shared_bytes) == 0;
    return good;
}

int main(int argc, char **argv)
{
    const struct backend *backend = backend_choose(getenv("ISOKEX_BACKEND"));
    unsigned long count = argc == 3 ? strtoul(argv[2], NULL, 10) : 0, done = 0;
    struct timed_case trial;
    double total = 0;

    if (backend == NULL || sodium_init() < 0) {
        fputs("sike_speed: this CPU lacks $ISOKEX_BACKEND, or libsodium cannot start\n", stderr);
        return 1;
    }
    if (count == 0 || !parse_case(&trial, argv[1], backend->lanes)) {
        fputs("usage: sike_speed [batch-]{keygen,encaps,decaps}-{434,503,610,751} COUNT\n", stderr);
        return 2;
    }
    for (; done < count; done += trial.width) {
        if (!time_once(&total, backend, &trial)) {
            fputs("sike_speed: an exchange failed\n", stderr);
            return 1;
        }
    }
    printf("%.0f\n", total / (double)done);
    return 0;
}
