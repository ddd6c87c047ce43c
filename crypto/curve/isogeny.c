#include "crypto/curve/isogeny.h"

#include "crypto/curve/kernel_polynomial.h"

/* How many singles are left once this degree has all the rows that fit it (see struct
 * isogeny_shape). Constant time in the degree. */
static uint32_t singles_needed(uint32_t degree, struct isogeny_shape shape)
{
    uint32_t left = degree >> 1, width = 2u * shape.babies;

    for (unsigned row = 0; row < shape.rows; row++)
        left -= (uint32_t)ct_select(ct_less(left, width), 0, width);
    return left;
}

/* How many singles every prime of the batch is sure to need. Those need no mask. */
static unsigned singles_certain(const struct evaluation *h)
{
    const struct prime_batch *batch = h->degree->batch;

    if (batch->count == 1)
        return h->shape.singles;
    return h->shape.rows == 0 ? batch->primes[0].value >> 1 : 0;
}

/* Velu's formulas for one kernel point in each way.  Cost 2M, and 4M for each point. */
static void absorb_singles(struct evaluation *h, const fp_pair *ty, const struct presence *present)
{
    struct products kernel, factors;

    pairs_to_ways(&kernel.plus, &kernel.minus, ty);
    for (size_t i = 0; i < h->count; i++) {
        fp_mul(&factors.plus, &h->points[i].y, &kernel.plus);
        fp_mul(&factors.minus, &h->points[i].t, &kernel.minus);
        fp_add_sub_loose(&factors.plus, &factors.minus, &factors.plus, &factors.minus);
        evaluation_absorb(h, i, &factors, present);
    }
    evaluation_absorb(h, h->count, &kernel, present);
    h->started = true;
}

/* Puts single number j, from 0, in way j mod WAYS of `group`. When all ways are filled, or this is
 * the last single, multiplies the group into the products. */
static void take_single(struct evaluation *h, fp_pair *group, unsigned j, const fp_pair *ty,
                        const struct lane_words *needed)
{
    unsigned way = j & (WAYS - 1), first = j - way;
    struct presence present = {.certain = first + WAYS <= singles_certain(h)};

#if LAYOUT_SPREAD
    if (way == 0)
        group[0] = group[1] = *ty;
    else if (way == 2)
        group[1] = *ty;
    else
        pair_join(&group[way >> 1], &group[way >> 1], ty);
    ty = group;
#else
    (void)group;
#endif
    if (way + 1 < WAYS && j + 1 < h->shape.singles)
        return;
    for (unsigned i = 0; i < FP_LANES; i++)
        present.ways.lane[i] = ct_less(first + (i & (WAYS - 1)), needed->lane[i]);
    absorb_singles(h, ty, &present);
}

/* Walks B, [2]B, [3]B, ... and absorbs the singles among them. Gives stride = [babies]B. */
static void absorb_multiples(struct evaluation *h, addend *stride, const addend *base)
{
    unsigned count = h->shape.singles > h->shape.babies ? h->shape.singles : h->shape.babies;
    struct lane_words needed;
    fp_pair group[WAYS / PAIR_HALVES];
    addend multiples[2];

    for (unsigned job = 0; job < JOBS; job++)
        needed.lane[job] = singles_needed(h->degree->value.lane[job], h->shape);
    FILL_WAYS(needed);

    for (unsigned j = 0; j < count; j++) {
        addend *multiple = &multiples[j & 1];

        if (j == 0)
            *multiple = *base;
        else if (j == 1)
            point_double(multiple, base, h->e);
        else
            point_add(multiple, &multiples[~j & 1], base, multiple);
        if (j + 1 == h->shape.babies)
            *stride = *multiple;
        if (j < h->shape.singles)
            take_single(h, group, j, &multiple->ty, &needed);
    }
}

/* Computes all the products of h. The rows cover the odd multiples of the kernel point up to some
 * n. The odd multiples from n to l are the negatives of the even ones below l - n, so with rows,
 * the singles are those even multiples. */
static void evaluate(struct evaluation *h, const fp_pair *kernel)
{
    addend k, twice_k, stride;

    addend_from_point(&k, kernel);
    if (h->shape.rows == 0) {
        absorb_multiples(h, &stride, &k);
        return;
    }
    point_double(&twice_k, &k, h->e);
    absorb_multiples(h, &stride, &twice_k);
    evaluation_absorb_rows(h, &k, &twice_k, &stride);
}

/* r = r * base where this bit of the degree is set. A bit that is the same in all the batch's
 * primes is public, so the code may branch on it. */
static void multiply_for_bit(fp_pair *r, const fp_pair *base, const struct chosen_prime *l,
                             unsigned bit)
{
    unsigned holders = 0;
    fp_mask has_bit;
    fp_pair product;

    for (unsigned i = 0; i < l->batch->count; i++)
        holders += l->batch->primes[i].value >> bit & 1;
    if (holders == l->batch->count) {
        pair_mul(r, r, base);
    } else if (holders > 0) {
        for (unsigned i = 0; i < FP_LANES; i++)
            has_bit.lane[i] = ct_from_bit(l->value.lane[i] >> bit & 1);
        pair_mul(&product, r, base);
        pair_cmov(r, &product, has_bit);
    }
}

/* (a', d') = (a^l h(0, 1)^8, d^l h(1, 0)^8), after Moody and Shumow. The powers share squarings. */
static void codomain(fp_pair *r, const fp_pair *ad, const fp_pair *h, const struct chosen_prime *l)
{
    unsigned largest = l->batch->primes[l->batch->count - 1].value, bit = 3;

    while (largest >> (bit + 1) != 0)
        bit++;
    if (largest >> bit == 0) {
        *r = *h;
    } else {
        fp_mask has_top_bit;

        for (unsigned i = 0; i < FP_LANES; i++)
            has_top_bit.lane[i] = ct_from_bit(l->value.lane[i] >> bit);
        pair_set(r, &fp_one, &fp_one);
        pair_cmov(r, ad, has_top_bit);
        while (bit > 3) {
            pair_sqr(r, r);
            multiply_for_bit(r, ad, l, --bit);
        }
        pair_mul(r, r, h);
    }
    while (bit > 0) {
        pair_sqr(r, r);
        multiply_for_bit(r, ad, l, --bit);
    }
}

void isogeny(curve *e, fp_pair *points, size_t count, const fp_pair *kernel,
             const struct chosen_prime *l, fp_mask apply)
{
    const struct batch_plan *plan = &l->batch->plans[LAYOUT_SPREAD];
    struct evaluation h;
    fp_pair value, ad;

    h.e = e;
    h.degree = l;
    h.shape = plan->shapes[count < ISOGENY_SHAPES ? count : ISOGENY_SHAPES - 1];
    h.count = count;
    h.started = false;
    for (size_t i = 0; i < count; i++) {
        pair_butterfly(&value, &points[i]);
        pair_get(&h.points[i].t, &h.points[i].y, &value);
    }
    evaluate(&h, kernel);

    /* (X' : Z') = (X h(T, Y)^2 : Z h(T, -Y)^2), after Costello and Hisil. */
    for (size_t i = 0; i < count; i++) {
        pair_fold(&value, &h.products[i].plus, &h.products[i].minus);
        pair_sqr(&value, &value);
        pair_mul(&value, &value, &points[i]);
        pair_cmov(&points[i], &value, apply);
    }
    pair_fold(&value, &h.products[count].plus, &h.products[count].minus);
    codomain(&ad, &e->ad, &value, l);
    pair_cmov(&ad, &e->ad, fp_mask_not(apply));
    curve_from_edwards(e, &ad);
}
