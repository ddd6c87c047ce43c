/* Every function of fp.h behind one signature. Compiled once per instance. */
#include "crypto/field/fp.h"
#include "tests/crypto/field/driver.h"

#define OPERATION(name, call)                                                                      \
    static void run_##name(void *const x[OPERAND_COUNT])                                           \
    {                                                                                              \
        call;                                                                                      \
    }
#define ENTRY(name, call) {#name, run_##name},

#define BYTES_OF_LANE(lane) (bytes + (lane)*FP_BYTES)

#if FP_CAN_SPREAD
#include "crypto/field/spread.h"

#define LANE_OPERATIONS(X)                                                                         \
    X(shuffle, FP_SHUFFLE((fp *)x[0], (fp *)x[1], (fp *)x[2], 3, 4, 0, 6))                         \
    X(swap_pairs, fp_swap_pairs(x[0], x[1])) X(butterfly_pairs, fp_butterfly_pairs(x[0], x[1]))
#else
#define LANE_OPERATIONS(X)
#endif

#if FP_HAS_FP2_KERNELS
#define FP2_OPERATIONS(X)                                                                          \
    X(fp2_mul, fp2_mul_kernel(x[0], x[1], x[2]))                                                   \
    X(fp2_sqr, fp2_sqr_kernel(x[0], x[1]))
#else
#define FP2_OPERATIONS(X)
#endif

#if FP_HAS_FP2_KERNELS && FP_CAN_SPREAD
#define PAIR_OPERATIONS(X)                                                                         \
    X(pair_mul, fp2_pair_mul_kernel(x[0], x[1], x[2])) X(pair_sqr, fp2_pair_sqr_kernel(x[0], x[1]))
#else
#define PAIR_OPERATIONS(X)
#endif

static void from_bytes(fp *r, fp_mask *valid, const uint8_t *bytes)
{
    *valid = fp_from_bytes(r, (const uint8_t *const[]){FP_EACH_LANE(BYTES_OF_LANE)});
}

static void to_bytes(uint8_t *bytes, const fp *a)
{
    fp_to_bytes((uint8_t *const[]){FP_EACH_LANE(BYTES_OF_LANE)}, a);
}

#define OPERATIONS(X)                                                                              \
    X(mul, fp_mul(x[0], x[1], x[2]))                                                               \
    X(sqr, fp_sqr(x[0], x[1]))                                                                     \
    X(mul_add, fp_mul_add(x[0], x[1], x[2], x[3], x[4]))                                           \
    X(mul_sub, fp_mul_sub(x[0], x[1], x[2], x[3], x[4]))                                           \
    X(dot, fp_dot(x[0], x[1], x[2], *(uint32_t *)x[3]))                                            \
    X(add, fp_add(x[0], x[1], x[2]))                                                               \
    X(sub, fp_sub(x[0], x[1], x[2]))                                                               \
    X(add_loose, fp_add_loose(x[0], x[1], x[2]))                                                   \
    X(sub_loose, fp_sub_loose(x[0], x[1], x[2]))                                                   \
    X(add_sub_loose, fp_add_sub_loose(x[0], x[1], x[2], x[3]))                                     \
    X(neg, fp_neg(x[0], x[1]))                                                                     \
    X(inv, fp_inv(x[0], x[1]))                                                                     \
    X(is_square, *(fp_mask *)x[0] = fp_is_square(x[1]))                                            \
    X(is_zero, *(fp_mask *)x[0] = fp_is_zero(x[1]))                                                \
    X(equal, *(fp_mask *)x[0] = fp_equal(x[1], x[2]))                                              \
    X(cmov, fp_cmov(x[0], x[1], *(fp_mask *)x[2]))                                                 \
    X(cswap, fp_cswap(x[0], x[1], *(fp_mask *)x[2]))                                               \
    X(one, *(fp *)x[0] = fp_one)                                                                   \
    X(pack, fp_pack(x[0], x[1]))                                                                   \
    X(unpack, fp_unpack(x[0], x[1]))                                                               \
    X(broadcast, fp_broadcast(x[0], x[1]))                                                         \
    X(set_small, fp_set_small(x[0], *(uint32_t *)x[1]))                                            \
    X(from_bytes, from_bytes(x[0], x[1], x[2]))                                                    \
    X(to_bytes, to_bytes(x[0], x[1]))                                                              \
    LANE_OPERATIONS(X)                                                                             \
    FP2_OPERATIONS(X) PAIR_OPERATIONS(X)

OPERATIONS(OPERATION)

_Static_assert(FP_DOT_MAX * sizeof(fp) <= OPERAND_MAX_BYTES, "operands are too small");

static const struct field_operation operations[] = {OPERATIONS(ENTRY){0}};

extern const struct instance instance PER_INSTANCE(instance);
const struct instance instance = {
    .name = FP_QUOTE(FP_INSTANCE),
    .lanes = FP_LANES,
    .element_bytes = sizeof(fp),
    .word_products = FP_LIMBS * (2 * FP_LIMBS + (FP_ZERO_LIMBS ? -FP_ZERO_LIMBS : 1)),
    .operations = operations,
};
