/* The kernel polynomial, which isogeny.c and sqrt_velu.c evaluate together.
 *
 * Over half of the kernel's points (T_k, Y_k), let h(T, Y) be the product of Y T_k + T Y_k. An
 * isogeny needs h(T, Y) and h(T, -Y) for each point, and h(0, 1) and h(1, 0) for the curve. Only
 * the ratio within each of those couples matters, and not its sign. */
#ifndef ISOKEX_CURVE_KERNEL_POLYNOMIAL_H
#define ISOKEX_CURVE_KERNEL_POLYNOMIAL_H

#include "crypto/curve/addition_chain.h"

/* The two running products of such a couple. Each way of a job collects some of the factors, and
 * isogeny.c multiplies the ways together at the end. Loose. */
struct products {
    fp plus, minus;
};

struct evaluation {
    const curve *e;
    const struct chosen_prime *degree;
    struct isogeny_shape shape;

    size_t count;
    struct {
        fp t, y; /* Loose. */
    } points[ISOGENY_MAX_POINTS];

    bool started; /* Whether the products hold any factor yet. */
    struct products products[ISOGENY_MAX_POINTS + 1]; /* The curve's come after the points'. */
};

/* The ways whose factor belongs to the job's degree. If that is publicly known to be all of them,
 * `certain` is set and the mask is not used. */
struct presence {
    bool certain;
    fp_mask ways;
};

/* Multiplies the factors that are present into products[index]. Overwrites `factors`. */
static inline void evaluation_absorb(struct evaluation *h, size_t index, struct products *factors,
                                     const struct presence *present)
{
    struct products *r = &h->products[index];

    if (!present->certain) {
        fp_cmov(&factors->plus, &fp_one, fp_mask_not(present->ways));
        fp_cmov(&factors->minus, &fp_one, fp_mask_not(present->ways));
    }
    if (h->started) {
        fp_mul(&r->plus, &r->plus, &factors->plus);
        fp_mul(&r->minus, &r->minus, &factors->minus);
    } else {
        *r = *factors;
    }
}

/* Square-root Velu. Multiplies into the products the factors of the odd multiples of K below
 * 4 * babies * (the rows that fit each job's degree).
 * Needs stride = [2 * babies]K. */
void evaluation_absorb_rows(struct evaluation *h, const addend *k, const addend *twice_k,
                            const addend *stride) PER_LAYOUT(evaluation_absorb_rows);

#endif
