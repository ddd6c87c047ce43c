/* Inversion and the Legendre symbol by the binary GCD, in constant time and in all lanes at once.
 *
 * From (a, b) = (x, p), a step is: if a is odd, swap so that a >= b, and subtract; halve a. It at
 * least halves a b, so after 2 FP_BITS steps a = 0 and b is the GCD. Following Pornin (2020), a
 * round takes 29 steps on 63-bit sketches of a and b (their top 32 and low 31 bits), applies the
 * steps' matrix to the full numbers, and makes them positive.
 *
 * A round still divides a b by 2^29. Let M and m be the larger and the smaller number at its start
 * and E <= M / 2^31 the weight of the top part's last bit. Steps average, so each scaled sketch
 * stays within E of its number. If no comparison is wrong, the steps are the true ones. At the
 * first wrong one, |a - b| < 2E; and a + b >= M / 2^28 >= 8E, as a step at most halves the sum.
 * So both are below 5m/3, and the larger magnitude never grows. That step leaves a sketch below E,
 * and the smaller sketch never grows, so one number ends below 2E. Then |a b| < m M / 2^29. */
#include "crypto/field/residue.h"

#define STEPS 29 /* Also the width of a digit. */
#define ROUNDS ((2 * FP_BITS + STEPS - 1) / STEPS)
#define DIGITS FP_GCD_DIGITS
#define DIGIT_MASK (((uint64_t)1 << STEPS) - 1)
#define LOW_BITS 31 /* The last step has three of them left, and needs b mod 8. */

#if FP_LANES > 1
#define LANE(x, lane) ((x)[lane])
#else
#define LANE(x, lane) (x)
#endif

/* Digits of 29 bits, but for the top one, which carries the sign. */
typedef struct {
    fp_int digit[DIGITS];
} number;

/* One row of a round's matrix: the new number is (f a + g b) / 2^29, with |f| + |g| <= 2^29. */
struct row {
    fp_int f, g;
};

struct gcd {
    number a, b;
    fp_int flips; /* Bit 1 is set where (x | p) = -(a | b). */
    struct row to_a, to_b;
};

static const uint32_t modulus[DIGITS] = FP_GCD_MODULUS;

static inline fp_int every_lane(uint64_t x)
{
    return (fp_int){0} + x;
}

static inline fp_int choose(fp_int mask, fp_int x, fp_int y)
{
    return y ^ (mask & (x ^ y));
}

static inline void swap_where(fp_int mask, fp_int *x, fp_int *y)
{
    fp_int change = mask & (*x ^ *y);

    *x ^= change;
    *y ^= change;
}

static inline fp_int sign_of(const number *x)
{
    return int_negative(x->digit[DIGITS - 1]);
}

static inline fp_int join_low_bits(fp_int top, const number *x)
{
    const uint64_t low = ((uint64_t)1 << LOW_BITS) - 1;

    return (top & ~low) | ((x->digit[0] | x->digit[1] << STEPS) & low);
}

/* Takes the top 32 bits of a and b, from where the larger one begins, above their low 31 bits.
 * If both are below 2^63, the sketches are the numbers themselves. */
static void sketch(fp_int *sketch_a, fp_int *sketch_b, const number *a, const number *b)
{
    const unsigned top_shift = 63 - STEPS;
    fp_int window_a = {0}, window_b = {0}, top_a = {0}, top_b = {0};
    fp_int bit_62 =
        every_lane((uint64_t)1 << (62 - 2 * STEPS + top_shift)); /* In the lowest window. */

    for (unsigned i = 0; i < DIGITS; i++) {
        fp_int higher = i == 2 ? ~every_lane(0) : int_negative(0 - (a->digit[i] | b->digit[i]));
        window_a = a->digit[i] << top_shift | window_a >> STEPS;
        window_b = b->digit[i] << top_shift | window_b >> STEPS;
        top_a = choose(higher, window_a, top_a);
        top_b = choose(higher, window_b, top_b);
        if (i > 2)
            bit_62 &= ~higher;
    }
    fp_int either = top_a | top_b | bit_62;
    for (unsigned shift = 16; shift > 0; shift >>= 1) {
        fp_int has_room = int_negative((either >> (63 - shift)) - 1);
        either = choose(has_room, either << shift, either);
        top_a = choose(has_room, top_a << shift, top_a);
        top_b = choose(has_room, top_b << shift, top_b);
    }
    *sketch_a = join_low_bits(top_a, a);
    *sketch_b = join_low_bits(top_b, b);
}

/* take_steps keeps a row in one word, as f + 2^32 g. This separates the two. */
static inline struct row unpack_row(fp_int row)
{
    fp_int f = int_shift_down(row << 32, 32);

    return (struct row){f, int_shift_down(row - f, 32)};
}

/* Runs a round's steps on the sketches, and records their matrix and the symbol's changes of sign.
 * After a wrong comparison one of a and b is negative, but never both, so quadratic reciprocity
 * still holds. */
static void take_steps(struct gcd *state, fp_int a, fp_int b)
{
    fp_int to_a = every_lane(1), to_b = every_lane((uint64_t)1 << 32), flips = state->flips;

    for (unsigned step = 0; step < STEPS; step++) {
        fp_int odd = int_negative(a << 63);
        fp_int swap = odd & int_negative(a - b);
        flips ^= swap & a & b; /* A swap changes the sign if both are 3 mod 4. */
        swap_where(swap, &a, &b);
        swap_where(swap, &to_a, &to_b);
        a = (a - (odd & b)) >> 1;
        to_a -= odd & to_b;
        to_b <<= 1;
        flips ^= b ^ b >> 1; /* (2 | b) = -1 where b is 3 or 5 mod 8. */
    }
    state->flips = flips;
    state->to_a = unpack_row(to_a);
    state->to_b = unpack_row(to_b);
}

/* r = (f x + g y + k p) / 2^29, which must be exact.  r may alias x or y. */
static inline void combine(number *r, struct row row, const number *x, const number *y,
                           const fp_int *k)
{
    fp_int sum = {0};

    for (unsigned i = 0; i < DIGITS; i++) {
        sum += int_product(row.f, x->digit[i]) + int_product(row.g, y->digit[i]);
        if (k != NULL)
            sum += int_product(*k, every_lane(modulus[i]));
        if (i > 0)
            r->digit[i - 1] = sum & DIGIT_MASK;
        sum = int_shift_down(sum, STEPS);
    }
    r->digit[DIGITS - 1] = sum;
}

/* r = |x|.  Where x is negative, also negates the row that made x. Returns those lanes. */
static fp_int make_positive(number *r, const number *x, struct row *row)
{
    fp_int negative = sign_of(x), carry = negative & 1;

    for (unsigned i = 0; i < DIGITS; i++) {
        carry += (x->digit[i] ^ negative) & DIGIT_MASK;
        r->digit[i] = carry & DIGIT_MASK;
        carry >>= STEPS;
    }
    *row = (struct row){(row->f ^ negative) - negative, (row->g ^ negative) - negative};
    return negative;
}

static void run_round(struct gcd *state)
{
    fp_int sketch_a, sketch_b;
    number a;

    sketch(&sketch_a, &sketch_b, &state->a, &state->b);
    take_steps(state, sketch_a, sketch_b);
    combine(&a, state->to_a, &state->a, &state->b, NULL);
    combine(&state->b, state->to_b, &state->a, &state->b, NULL);
    make_positive(&state->b, &state->b, &state->to_b);
    /* (-1 | b) = -1 where b is 3 mod 4. */
    state->flips ^= make_positive(&state->a, &a, &state->to_a) & state->b.digit[0];
}

static void start(struct gcd *state, const fp *x)
{
    fp_packed residues[FP_LANES];

    fp_to_residues(residues, x);
    *state = (struct gcd){.flips = every_lane(FP_R_IS_SQUARE ? 0 : 2)};
    for (unsigned i = 0; i < DIGITS; i++) {
        for (unsigned lane = 0; lane < FP_LANES; lane++)
            LANE(state->a.digit[i], lane) = residue_bits(&residues[lane], STEPS * i, STEPS);
        state->b.digit[i] = every_lane(modulus[i]);
    }
    wipe(residues, sizeof residues);
}

fp_mask fp_is_square(const fp *a)
{
    struct gcd state;
    fp_mask square;

    start(&state, a);
    for (unsigned round = 0; round < ROUNDS; round++)
        run_round(&state);
    /* The GCD is p, not 1, where a is 0. */
    fp_int fault = (state.flips & 2) | (state.b.digit[0] ^ 1);
    for (unsigned i = 1; i < DIGITS; i++)
        fault |= state.b.digit[i];
    for (unsigned lane = 0; lane < FP_LANES; lane++)
        square.lane[lane] = ct_is_zero(LANE(fault, lane));
    wipe(&state, sizeof state);
    return square;
}

/* r = (f u + g v) / 2^29 mod p.  Keeps all three within (-2p, p): k adds p to a negative u or v,
 * and then subtracts less than 2^29 p to clear the low digit. */
static void combine_mod_p(number *r, struct row row, const number *u, const number *v)
{
    fp_int k = (row.f & sign_of(u)) + (row.g & sign_of(v));
    fp_int low = int_product(row.f, u->digit[0]) + int_product(row.g, v->digit[0]);

    k -= (k - int_product(low & DIGIT_MASK, every_lane(FP_NEGATED_INVERSE & DIGIT_MASK))) &
         DIGIT_MASK;
    combine(r, row, u, v, &k);
}

static void add_p_if_negative(number *x)
{
    fp_int negative = sign_of(x), carry = {0};

    for (unsigned i = 0; i < DIGITS; i++) {
        carry += x->digit[i] + (negative & modulus[i]);
        x->digit[i] = i + 1 < DIGITS ? carry & DIGIT_MASK : carry;
        carry >>= STEPS;
    }
}

void fp_inv(fp *r, const fp *a)
{
    static const fp r_cubed = FP_RESIDUE_R3;
    struct {
        struct gcd state;
        number u, v, next_u; /* (u, v) x = (a, b) mod p */
        fp_packed inverses[FP_LANES];
    } work = {.u.digit[0] = every_lane(1)};

    start(&work.state, a);
    for (unsigned round = 0; round < ROUNDS; round++) {
        run_round(&work.state);
        combine_mod_p(&work.next_u, work.state.to_a, &work.u, &work.v);
        combine_mod_p(&work.v, work.state.to_b, &work.u, &work.v);
        work.u = work.next_u;
    }
    add_p_if_negative(&work.v);
    add_p_if_negative(&work.v);
    for (unsigned i = 0; i < DIGITS; i++) {
        for (unsigned lane = 0; lane < FP_LANES; lane++)
            residue_set_bits(&work.inverses[lane], STEPS * i, LANE(work.v.digit[i], lane));
    }
    fp_from_residues(r, work.inverses);
    fp_mul(r, r, &r_cubed);
    wipe(&work, sizeof work);
}
