#include "crypto/curve/addition_chain.h"

/* A chain breaks down only if the point's order has none of the primes still to be cleared. With
 * this many left, all above 2^8, the chance for a random point is below 2^-128. */
#define PRIMES_THAT_RULE_OUT_BREAKDOWN 16

/* The multiples (a, b, a + b) of a point. Each step rotates the pointers, and copies no point. */
struct chain {
    addend storage[3];
    addend *a, *b, *sum;
};

static void chain_start(struct chain *chain, const fp_pair *p, const curve *e)
{
    chain->a = &chain->storage[0];
    chain->b = &chain->storage[1];
    chain->sum = &chain->storage[2];
    addend_from_point(chain->a, p);
    point_double(chain->b, chain->a, e);
    point_add(chain->sum, chain->b, chain->a, chain->a);
}

static void chain_step(struct chain *chain)
{
    addend *next = chain->a;

    point_add(next, chain->sum, chain->b, chain->a);
    chain->a = chain->b;
    chain->b = chain->sum;
    chain->sum = next;
}

/* The time depends on the bits, which must be public. */
static const fp_pair *chain_run_vartime(struct chain *chain, unsigned bits)
{
    for (; bits > 1; bits >>= 1) {
        if (bits & 1) {
            addend *a = chain->a;

            chain->a = chain->b;
            chain->b = a;
        }
        chain_step(chain);
    }
    return &chain->sum->xz;
}

static void chain_run(fp_pair *r, struct chain *chain, const struct chosen_prime *l)
{
    for (unsigned step = 0;; step++) {
        fp_mask exchange, ends;

        for (unsigned i = 0; i < FP_LANES; i++) {
            exchange.lane[i] = ct_from_bit(l->chain.lane[i] >> step & 1);
            ends.lane[i] = ct_equal(l->chain.lane[i] >> step, 1);
        }
        if (step == l->batch->fewest_steps)
            *r = chain->sum->xz;
        else if (step > l->batch->fewest_steps)
            pair_cmov(r, &chain->sum->xz, ends);
        if (step == l->batch->most_steps)
            return;
        pair_cswap(&chain->a->xz, &chain->b->xz, exchange);
        pair_butterfly(&chain->b->ty, &chain->b->xz);
        chain_step(chain);
    }
}

/* The lanes whose chain did not break down. One that did ends in (0 : 0), whereas no point of odd
 * order has X = 0. */
static fp_mask survived(const fp_pair *multiple)
{
    return fp_mask_not(pair_is_zero(multiple, 0));
}

void chosen_prime_init(struct chosen_prime *r, const struct prime_batch *batch)
{
    r->batch = batch;
    for (unsigned i = 0; i < FP_LANES; i++) {
        r->value.lane[i] = batch->primes[0].value;
        r->chain.lane[i] = batch->primes[0].chain;
    }
}

void point_clear(fp_pair *p, const struct chosen_prime *l, const curve *e)
{
    struct chain chain;
    fp_pair storage;
    const fp_pair *multiple = &storage;

    chain_start(&chain, p, e);
    if (l->batch->count == 1)
        multiple = chain_run_vartime(&chain, l->batch->primes[0].chain);
    else
        chain_run(&storage, &chain, l);
    pair_cmov(p, multiple, survived(multiple));
}

/* The lanes that must remove this prime from point 0 or 1. In the spread layout `point` is ignored:
 * the lower half of the lanes holds point 0, and the upper half point 1. */
static fp_mask clears(const struct kept_prime *kept, const struct small_prime *prime, size_t point)
{
    fp_mask r;

    for (unsigned i = 0; i < FP_LANES; i++) {
        ct_mask wanted = kept->wanted[LAYOUT_SPREAD ? i >> 1 : point].lane[i];

        r.lane[i] = ct_not(ct_and(wanted, ct_equal(kept->chosen->value.lane[i], prime->value)));
    }
    return r;
}

static void clear_cofactor(fp_pair *p, size_t point, const struct small_prime *primes,
                           const struct kept_prime *kept, size_t kept_count, const curve *e)
{
    struct chain chain;
    addend *quadruple = chain.storage;

    addend_from_point(quadruple, p);
    point_double(quadruple, quadruple, e);
    point_double(quadruple, quadruple, e);
    *p = quadruple->xz;

    for (size_t i = 0, next = 0; i < SMALL_PRIMES; i++) {
        fp_mask take = fp_mask_all(ct_from_bit(1));

        if (next < kept_count && kept[next].chosen->batch->primes <= &primes[i]) {
            const struct prime_batch *batch = kept[next].chosen->batch;

            take = clears(&kept[next], &primes[i], point);
            next += &primes[i] == &batch->primes[batch->count - 1];
        }
        chain_start(&chain, p, e);
        const fp_pair *multiple = chain_run_vartime(&chain, primes[i].chain);
        if (i + PRIMES_THAT_RULE_OUT_BREAKDOWN >= SMALL_PRIMES)
            take = fp_mask_and(take, survived(multiple));
        pair_cmov(p, multiple, take);
    }
}

void points_clear_cofactor(fp_pair *points, size_t count, const struct small_prime *primes,
                           const struct kept_prime *kept, size_t kept_count, const curve *e)
{
#if LAYOUT_SPREAD
    fp_pair both;

    pair_join(&both, &points[0], &points[count - 1]);
    clear_cofactor(&both, 0, primes, kept, kept_count, e);
    pair_split(&points[0], &both, &both);
    if (count == 2)
        points[1] = both;
#else
    for (size_t i = 0; i < count; i++)
        clear_cofactor(&points[i], i, primes, kept, kept_count, e);
#endif
}
