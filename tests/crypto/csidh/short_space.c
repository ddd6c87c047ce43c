#include "tests/crypto/csidh/short_space.h"

void short_space_init(struct short_space *r, const struct csidh_space *space, size_t first,
                      size_t count, bool cut_chains)
{
    r->set = *space->set;
    r->set.primes = r->primes;
    r->space = *space;
    r->space.set = &r->set;
    r->space.batches = r->batches;
    r->space.bounds = r->bounds;

    for (size_t b = 0, prime = 0; b < space->batch_count; b++) {
        r->batches[b] = space->batches[b];
        r->batches[b].primes = &r->primes[prime];
        r->bounds[b] = b >= first && b < first + count;
        for (size_t i = 0; i < space->batches[b].count; i++, prime++) {
            r->primes[prime] = space->set->primes[prime];
            if (cut_chains && r->bounds[b] == 0)
                r->primes[prime].chain = 1;
        }
    }
}
