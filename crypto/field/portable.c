/* The kernels in plain C, on 64-bit or 32-bit words. Carries come from double words, never from
 * comparisons, which a compiler may turn into branches. */
#include "crypto/base/ct.h"
#include "crypto/field/kernels.h"

#if FP_WORD_BITS == 64
__extension__ typedef unsigned __int128 double_word;
#define UNROLLED _Pragma("GCC unroll 16")
#else
typedef uint64_t double_word;
#define UNROLLED /* Not unrolled: microcontrollers are short of flash. */
#endif

#define N FP_LIMBS

static const fp_limb modulus[N] = FP_MODULUS;
static const fp_limb tight_bound[N] = FP_TIGHT_BOUND;

/* r = a + (b & mask), without the last carry. */
static inline void add_masked(fp_limb *r, const fp_limb *a, const fp_limb *b, fp_limb mask)
{
    fp_limb carry = 0;

    UNROLLED
    for (unsigned i = 0; i < N; i++) {
        double_word sum = (double_word)a[i] + (b[i] & mask) + carry;
        r[i] = (fp_limb)sum;
        carry = (fp_limb)(sum >> FP_WORD_BITS);
    }
}

static void add(fp_limb *r, const fp_limb *a, const fp_limb *b)
{
    add_masked(r, a, b, ~(fp_limb)0);
}

/* r = a - b.  Returns the borrow. */
static fp_limb subtract(fp_limb *r, const fp_limb *a, const fp_limb *b)
{
    fp_limb borrow = 0;

    UNROLLED
    for (unsigned i = 0; i < N; i++) {
        double_word difference = (double_word)a[i] - b[i] - borrow;
        r[i] = (fp_limb)difference;
        borrow = (fp_limb)(difference >> FP_WORD_BITS) & 1;
    }
    return borrow;
}

/* r = a - b, plus the bound if that is negative. */
static void subtract_and_wrap(fp_limb *r, const fp_limb *a, const fp_limb *b, const fp_limb *bound)
{
    add_masked(r, r, bound, (fp_limb)ct_from_bit(subtract(r, a, b)).bits);
}

/* r = a mod bound.  Needs a < 2 bound. */
static void reduce_once(fp_limb *r, const fp_limb *a, const fp_limb *bound)
{
    subtract_and_wrap(r, a, bound, bound);
}

/* t[0..count) += a[0..count) * b.  Returns the word that carries out. */
static inline fp_limb add_row(fp_limb *t, const fp_limb *a, fp_limb b, unsigned count)
{
    fp_limb carry = 0;

    UNROLLED
    for (unsigned i = 0; i < count; i++) {
        double_word sum = (double_word)a[i] * b + t[i] + carry;
        t[i] = (fp_limb)sum;
        carry = (fp_limb)(sum >> FP_WORD_BITS);
    }
    return carry;
}

/* Adds the carry word of add_row and a pending carry bit into *top. Returns the next such bit. */
static inline fp_limb close_row(fp_limb *top, fp_limb carry, fp_limb pending)
{
    double_word sum = (double_word)*top + carry + pending;

    *top = (fp_limb)sum;
    return (fp_limb)(sum >> FP_WORD_BITS);
}

/* t += a * b.  Needs the sum to fit. */
static void add_product(fp_limb t[2 * N], const fp_limb *a, const fp_limb *b)
{
    fp_limb pending = 0;

    for (unsigned i = 0; i < N; i++)
        pending = close_row(&t[N + i], add_row(t + i, a, b[i], N), pending);
}

/* r = t / R mod p, tight.  Needs t < p R; destroys t.
 * If p = -1 modulo 2^FP_WORD_BITS, the factor m is the low word itself. Adding m p then means
 * dropping that word and adding m (p + 1), whose zero low words can be skipped. */
static void reduce(fp *r, fp_limb t[2 * N])
{
    static const fp_limb reducer[N] = FP_REDUCER;
    fp_limb pending = 0;

    for (unsigned i = 0; i < N; i++) {
        fp_limb m = t[i] * (fp_limb)FP_NEGATED_INVERSE;
        fp_limb carry =
            add_row(t + i + FP_ZERO_LIMBS, reducer + FP_ZERO_LIMBS, m, N - FP_ZERO_LIMBS);
        pending = close_row(&t[N + i], carry, pending);
    }
    if (FP_TIGHT == 1) {
        reduce_once(r->limb, t + N, modulus);
    } else {
        for (unsigned i = 0; i < N; i++)
            r->limb[i] = t[N + i];
    }
}

void fp_mul_kernel(fp *r, const fp *a, const fp *b)
{
    fp_limb t[2 * N] = {0};

    add_product(t, a->limb, b->limb);
    reduce(r, t);
}

void fp_sqr_kernel(fp *r, const fp *a)
{
    fp_limb t[2 * N] = {0}, carry = 0, shifted_out = 0;

    UNROLLED
    for (unsigned i = 1; i < N; i++)
        t[2 * i] = add_row(t + i, a->limb, a->limb[i], i);
    /* t = 2 t + the diagonal. */
    UNROLLED
    for (unsigned i = 0; i < N; i++) {
        fp_limb low = t[2 * i], high = t[2 * i + 1];
        double_word sum =
            (double_word)a->limb[i] * a->limb[i] + (fp_limb)(low << 1 | shifted_out) + carry;
        t[2 * i] = (fp_limb)sum;
        t[2 * i + 1] = high << 1 | low >> (FP_WORD_BITS - 1);
        carry = close_row(&t[2 * i + 1], (fp_limb)(sum >> FP_WORD_BITS), 0);
        shifted_out = high >> (FP_WORD_BITS - 1);
    }
    reduce(r, t);
}

void fp_mul_add_kernel(fp *r, const fp *a, const fp *b, const fp *c, const fp *d)
{
    fp_limb t[2 * N] = {0};

    add_product(t, a->limb, b->limb);
    add_product(t, c->limb, d->limb);
    reduce(r, t);
}

void fp_mul_sub_kernel(fp *r, const fp *a, const fp *b, const fp *c, const fp *d)
{
    fp negated; /* The loose bound minus c. */

    subtract(negated.limb, tight_bound, c->limb);
    if (FP_LOOSE > FP_TIGHT)
        add(negated.limb, negated.limb, tight_bound);
    fp_mul_add_kernel(r, a, b, &negated, d);
}

void fp_dot_kernel(fp *r, const fp *a, const fp *b, size_t count)
{
    fp_limb t[2 * N] = {0};

    for (size_t i = 0; i < count; i++) {
        add_product(t, a[i].limb, b[i].limb);
        reduce_once(t + N, t + N, modulus); /* Keeps t below p R. */
    }
    reduce(r, t);
}

void fp_add_kernel(fp *r, const fp *a, const fp *b)
{
    add(r->limb, a->limb, b->limb);
    reduce_once(r->limb, r->limb, tight_bound);
}

void fp_sub_kernel(fp *r, const fp *a, const fp *b)
{
    subtract_and_wrap(r->limb, a->limb, b->limb, tight_bound);
}

void fp_add_loose_kernel(fp *r, const fp *a, const fp *b)
{
    if (FP_LOOSE > FP_TIGHT)
        add(r->limb, a->limb, b->limb);
    else
        fp_add_kernel(r, a, b);
}

void fp_sub_loose_kernel(fp *r, const fp *a, const fp *b)
{
    if (FP_LOOSE > FP_TIGHT) {
        subtract(r->limb, a->limb, b->limb);
        add(r->limb, r->limb, tight_bound);
    } else {
        fp_sub_kernel(r, a, b);
    }
}

void fp_add_sub_loose_kernel(fp *sum, fp *difference, const fp *a, const fp *b)
{
    fp kept;

    fp_add_loose_kernel(&kept, a, b);
    fp_sub_loose_kernel(difference, a, b);
    *sum = kept;
}
