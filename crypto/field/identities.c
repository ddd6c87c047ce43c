/* One instance's part of self_test.h. The product is checked against the inverse, which comes from
 * a GCD on plain integers, and the other kernels against the product. All values are public. */
#include "crypto/field/fp.h"

#if FP_CAN_SPREAD
#include "crypto/field/spread.h"
#endif

#define ROUNDS 2

bool fp_identities_hold(void) PER_INSTANCE(fp_identities_hold);

static bool same(const fp *a, const fp *b)
{
    fp_mask equal = fp_equal(a, b);
    uint64_t all = 1;

    for (unsigned lane = 0; lane < FP_LANES; lane++)
        all &= equal.lane[lane].bits;
    return all != 0;
}

/* A different element in each lane, from a linear congruential generator. */
static void draw(fp *r, uint32_t *state)
{
    uint8_t bytes[FP_LANES][FP_BYTES] = {0};

    for (unsigned lane = 0; lane < FP_LANES; lane++) {
        for (unsigned i = 0; i < FP_BYTES - 1; i++) {
            *state = *state * 69069 + 1;
            bytes[lane][i] = (uint8_t)(*state >> 24);
        }
    }
#define BYTES_OF_LANE(lane) bytes[lane]
    fp_from_bytes(r, (const uint8_t *const[]){FP_EACH_LANE(BYTES_OF_LANE)});
}

static bool inverts(const fp *a)
{
    fp product;

    fp_inv(&product, a);
    fp_mul(&product, &product, a);
    return same(&product, &fp_one) && !same(&product, &fp_zero);
}

/* a^2 - b^2 in four ways. */
static bool subtracts_squares(const fp *a, const fp *b)
{
    fp expected, u, v;

    fp_sqr(&u, a);
    fp_sqr(&v, b);
    fp_sub(&expected, &u, &v);
    fp_mul_sub(&u, a, a, b, b);
    bool right = same(&u, &expected);
    fp_add_sub_loose(&u, &v, a, b);
    fp_mul(&u, &u, &v);
    right &= same(&u, &expected);
    fp_add_loose(&u, a, b);
    fp_sub_loose(&v, a, b);
    fp_mul(&u, &u, &v);
    return right && same(&u, &expected);
}

/* x0 y0 + x1 y1 in three ways. */
static bool adds_products(const fp x[2], const fp y[2])
{
    fp expected, u, v;

    fp_mul(&u, &x[0], &y[0]);
    fp_mul(&v, &x[1], &y[1]);
    fp_add(&expected, &u, &v);
    fp_mul_add(&u, &x[0], &y[0], &x[1], &y[1]);
    fp_dot(&v, x, y, 2);
    return same(&u, &expected) && same(&v, &expected);
}

#if FP_HAS_FP2_KERNELS
static bool is_fp2_product(const fp r[2], const fp x[2], const fp y[2])
{
    fp re, im;

    fp_mul_sub(&re, &x[0], &y[0], &x[1], &y[1]);
    fp_mul_add(&im, &x[0], &y[1], &x[1], &y[0]);
    return same(&r[0], &re) && same(&r[1], &im);
}

static bool multiplies_in_fp2(const fp x[2], const fp y[2])
{
    fp product[2], square[2];

    fp2_mul_kernel(product, x, y);
    fp2_sqr_kernel(square, x);
    return is_fp2_product(product, x, y) && is_fp2_product(square, x, x);
}
#endif

#if FP_CAN_SPREAD
/* r[0] has the even lanes of a, each twice, and r[1] the odd ones. */
static void part_pairs(fp r[2], const fp *a)
{
    FP_SHUFFLE(&r[0], a, a, 0, 0, 2, 2);
    FP_SHUFFLE(&r[1], a, a, 1, 1, 3, 3);
}

static bool works_on_pairs(const fp *a, const fp *b)
{
    fp x[2], y[2], r[2], result;

    part_pairs(x, a);
    part_pairs(y, b);
    fp_butterfly_pairs(&result, a);
    fp_mul(&result, &result, &fp_one); /* Makes it tight. */
    fp_add(&r[0], &x[0], &x[1]);
    fp_sub(&r[1], &x[0], &x[1]);
    FP_SHUFFLE(&r[0], &r[0], &r[1], 0, 5, 2, 7);
    bool right = same(&result, &r[0]);
#if FP_HAS_FP2_KERNELS
    fp2_pair_mul_kernel(&result, a, b);
    part_pairs(r, &result);
    right &= is_fp2_product(r, x, y);
    fp2_pair_sqr_kernel(&result, a);
    part_pairs(r, &result);
    right &= is_fp2_product(r, x, x);
#endif
    return right;
}
#endif

bool fp_identities_hold(void)
{
    uint32_t state = 1;
    bool right = true;
    fp x[2], y[2];

    for (unsigned round = 0; round < ROUNDS; round++) {
        for (unsigned i = 0; i < 2; i++) {
            draw(&x[i], &state);
            draw(&y[i], &state);
        }
        right &= inverts(x) && subtracts_squares(x, y) && adds_products(x, y);
#if FP_HAS_FP2_KERNELS
        right &= multiplies_in_fp2(x, y);
#endif
#if FP_CAN_SPREAD
        right &= works_on_pairs(x, y);
#endif
    }
    return right;
}
