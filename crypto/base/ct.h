/* Constant-time words. A secret condition is a mask, which cannot go into an `if`. */
#ifndef ISOKEX_BASE_CT_H
#define ISOKEX_BASE_CT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t bits; /* All ones or all zeros. */
} ct_mask;

/* Hides x from the optimiser, which would otherwise turn mask arithmetic back into branches. */
static inline uint64_t ct_barrier(uint64_t x)
{
    __asm__("" : "+r"(x));
    return x;
}

/* Needs bit to be 0 or 1. */
static inline ct_mask ct_from_bit(uint64_t bit)
{
    return (ct_mask){ct_barrier(0 - ct_barrier(bit))};
}

static inline ct_mask ct_not(ct_mask a)
{
    return (ct_mask){~a.bits};
}

static inline ct_mask ct_and(ct_mask a, ct_mask b)
{
    return (ct_mask){a.bits & b.bits};
}

static inline ct_mask ct_or(ct_mask a, ct_mask b)
{
    return (ct_mask){a.bits | b.bits};
}

static inline ct_mask ct_xor(ct_mask a, ct_mask b)
{
    return (ct_mask){a.bits ^ b.bits};
}

static inline ct_mask ct_is_zero(uint64_t x)
{
    return ct_from_bit((~x & (x - 1)) >> 63);
}

static inline ct_mask ct_equal(uint64_t a, uint64_t b)
{
    return ct_is_zero(a ^ b);
}

/* a < b, unsigned: the borrow out of a - b. */
static inline ct_mask ct_less(uint64_t a, uint64_t b)
{
    return ct_from_bit(((~a & b) | (~(a ^ b) & (a - b))) >> 63);
}

/* condition ? a : b */
static inline uint64_t ct_select(ct_mask condition, uint64_t a, uint64_t b)
{
    return b ^ (condition.bits & (a ^ b));
}

ct_mask ct_bytes_equal(const void *a, const void *b, size_t size);

/* Copies source to target where the condition holds. */
void ct_bytes_move(void *target, const void *source, size_t size, ct_mask condition);

/* Declares these bytes public. Beside every call, a comment must say why that is safe.
 * The function is empty. The taint tests replace it when linking, so they run the shipped code. */
void ct_declassify_bytes(void *bytes, size_t size);

static inline bool ct_declassify(ct_mask condition)
{
    ct_declassify_bytes(&condition, sizeof condition);
    return condition.bits != 0;
}

/* Zeroes memory in a way that the optimiser cannot drop. */
void wipe(void *bytes, size_t size);

#endif
