/* One party's half of SIDH: find the kernel P + [scalar]Q, and walk to its quotient. */
#include "crypto/sike/engine.h"
#include "crypto/sike/montgomery.h"

#define BASIS_POINTS 3

/* Everything secret that a walk holds. */
struct sidh_walk {
    const struct sidh_side *side;
    unsigned degree; /* Of a step: 4 or 3. */
    fp2_curve curve;
    point kernel;
    isogeny step;
    /* What each step carries along: the other party's basis, if any, then the pending multiples. */
    point carried[BASIS_POINTS + SIDH_MAX_PENDING];
    unsigned carried_count;
};

static void walk_begin(struct sidh_walk *walk, const struct sidh_side sides[2], enum sidh_prime own)
{
    walk->side = &sides[own];
    walk->degree = own == SIDH_TWO ? 4 : 3;
    walk->carried_count = 0;
}

/* A = 6, so (plus : minus : gap) = (2 : 1 : 1). */
static void set_starting_curve(fp2_curve *e)
{
    fp2_set_one(&e->gap);
    e->minus = e->gap;
    fp2_add(&e->plus, &e->gap, &e->gap);
}

static void load_fixed_point(point *p, const struct sidh_side *side, unsigned index)
{
    fp2_broadcast(&p->x, side->basis + index * FP2_WORDS);
    fp2_set_one(&p->z);
}

static fp_mask scalar_bit(const struct sidh_task *tasks, unsigned index)
{
    fp_mask bit;

    for (unsigned lane = 0; lane < FP_LANES; lane++)
        bit.lane[lane] = ct_from_bit(tasks[lane % JOBS].scalar[index / 8] >> (index % 8) & 1);
    return bit;
}

static void point_cswap(point *p, point *q, fp_mask condition)
{
    fp2_cswap(&p->x, &q->x, condition);
    fp2_cswap(&p->z, &q->z, condition);
}

/* kernel = P + [scalar]Q by the right-to-left ladder of Faz-Hernandez et al. Wipes the basis.
 * Before bit i, with k the scalar's lower bits, it holds P + [k]Q, [2^i]Q and their difference;
 * a one bit updates the first of those, and a zero bit the last. For the fixed basis, [2^i]Q comes
 * from a table. */
static void find_kernel(struct sidh_walk *walk, point basis[BASIS_POINTS], bool fixed,
                        const struct sidh_task *tasks)
{
    point *total = &basis[0], *power = &basis[1], *difference = &basis[2];
    fp_mask swapped = fp_mask_all(ct_from_bit(0));

    for (unsigned i = 0; i < walk->side->scalar_bits; i++) {
        fp_mask bit = scalar_bit(tasks, i);

        point_cswap(total, difference, fp_mask_xor(bit, swapped));
        swapped = bit;
        if (fixed) {
            fp2_broadcast(&power->x, walk->side->ladder + i * FP2_WORDS);
            point_add_fixed(difference, &power->x, total);
        } else {
            point_add(difference, power, total);
            point_double(power, power, &walk->curve);
        }
    }
    point_cswap(total, difference, swapped);
    walk->kernel = *total;
    wipe(basis, BASIS_POINTS * sizeof *basis);
}

/* P = [degree^count]P */
static void multiply_by_degree(point *p, const fp2_curve *e, unsigned degree, unsigned count)
{
    while (count-- > 0) {
        if (degree == 3) {
            point_triple(p, p, e);
        } else {
            point_double(p, p, e);
            point_double(p, p, e);
        }
    }
}

static void take_step(struct sidh_walk *walk, unsigned degree)
{
    isogeny_from_kernel(&walk->step, &walk->curve, &walk->kernel, degree);
    for (unsigned i = 0; i < walk->carried_count; i++)
        isogeny_push(&walk->carried[i], &walk->step);
}

/* An odd power of two starts with a 2-isogeny. Taking it at the first leaf, where the kernel has
 * order 8, saves the separate chain of doublings that would otherwise find it. */
static void take_half_step(struct sidh_walk *walk)
{
    walk->carried[walk->carried_count++] = walk->kernel;
    multiply_by_degree(&walk->kernel, &walk->curve, 4, 1);
    take_step(walk, 2);
    walk->kernel = walk->carried[--walk->carried_count];
}

/* Quotients by the kernel along an optimal strategy (De Feo, Jao and Plut), which is public.
 * A point's height is the number of steps in the subgroup that it generates. */
static void traverse(struct sidh_walk *walk)
{
    const struct sidh_side *side = walk->side;
    unsigned height = walk->degree == 4 ? side->exponent / 2 : side->exponent;
    bool half_step = walk->degree == 4 && side->exponent % 2 != 0;
    uint8_t pending_heights[SIDH_MAX_PENDING];
    unsigned pending = 0;

    for (;;) {
        for (; height > 1; height -= side->split[height]) {
            pending_heights[pending++] = side->split[height];
            walk->carried[walk->carried_count++] = walk->kernel;
            multiply_by_degree(&walk->kernel, &walk->curve, walk->degree, side->split[height]);
        }
        if (half_step)
            take_half_step(walk);
        half_step = false;
        take_step(walk, walk->degree);
        if (pending == 0)
            return;
        height = pending_heights[--pending];
        walk->kernel = walk->carried[--walk->carried_count];
    }
}

static void store(struct sidh_task *tasks, unsigned index, const fp2 *value)
{
    uint8_t *bytes[JOBS];

    for (unsigned job = 0; job < JOBS; job++)
        bytes[job] = tasks[job].out + index * FP2_BYTES;
    fp2_to_bytes(bytes, value);
}

/* Stores x = X / Z of three points with one inversion, or -x if they are mirrored. */
static void store_basis(struct sidh_task *tasks, point p[BASIS_POINTS], bool mirrored)
{
    fp2 z01, inverse;

    fp2_mul(&z01, &p[0].z, &p[1].z);
    fp2_mul(&inverse, &z01, &p[2].z);
    fp2_inv(&inverse, &inverse);
    if (mirrored)
        fp2_neg(&inverse, &inverse);
    fp2_mul_pair(&p[0].x, &p[0].x, &p[1].z, &p[1].x, &p[1].x, &p[0].z);
    fp2_mul_pair(&z01, &z01, &inverse, &inverse, &inverse, &p[2].z);
    fp2_mul_pair(&p[0].x, &p[0].x, &inverse, &p[1].x, &p[1].x, &inverse);
    fp2_mul(&p[2].x, &p[2].x, &z01);
    for (unsigned i = 0; i < BASIS_POINTS; i++)
        store(tasks, i, &p[i].x);
}

static void public_key(const struct sidh_side sides[2], enum sidh_prime own,
                       struct sidh_task *tasks)
{
    struct sidh_walk walk;

    walk_begin(&walk, sides, own);
    set_starting_curve(&walk.curve);
    for (unsigned i = 0; i < BASIS_POINTS; i++)
        load_fixed_point(&walk.carried[i], walk.side, i);
    find_kernel(&walk, walk.carried, true, tasks);

    for (unsigned i = 0; i < BASIS_POINTS; i++)
        load_fixed_point(&walk.carried[walk.carried_count++], &sides[!own], i);
    traverse(&walk);
    store_basis(tasks, walk.carried, walk.degree == 4);
    wipe(&walk, sizeof walk);
}

/* The lanes where P and Q have order exactly 3^exponent and are independent. Without this check, a
 * ciphertext can steer the ladder or the walk into a run of zeros that depends on a bit of the key,
 * and the CPU's clock shows it (Hertzbleed: Wang et al., and De Feo et al., 2022). */
static fp_mask is_basis_of_3_torsion(const point basis[2], const fp2_curve *e, unsigned exponent)
{
    fp_mask good = fp_mask_all(ct_from_bit(1));
    point low[2], zero;

    for (unsigned i = 0; i < 2; i++) {
        low[i] = basis[i];
        multiply_by_degree(&low[i], e, 3, exponent - 1);
        point_triple(&zero, &low[i], e);
        good = fp_mask_and(good, fp_mask_not(fp2_is_zero(&low[i].z)));
        good = fp_mask_and(good, fp2_is_zero(&zero.z));
    }
    /* Points of order 3 are dependent just when they share their x. */
    fp2_mul_pair(&zero.x, &low[0].x, &low[1].z, &zero.z, &low[1].x, &low[0].z);
    fp2_sub(&zero.x, &zero.x, &zero.z);
    return fp_mask_and(good, fp_mask_not(fp2_is_zero(&zero.x)));
}

/* Returns the lanes whose key names a smooth curve. */
static fp_mask load_peer(fp2_curve *e, point basis[BASIS_POINTS], const struct sidh_task *tasks)
{
    fp2 x[BASIS_POINTS];

    for (unsigned i = 0; i < BASIS_POINTS; i++) {
        const uint8_t *bytes[JOBS];

        for (unsigned job = 0; job < JOBS; job++)
            bytes[job] = tasks[job].peer + i * FP2_BYTES;
        fp2_from_bytes(&x[i], bytes);
        basis[i].x = x[i];
        fp2_set_one(&basis[i].z);
    }
    return curve_from_basis(e, x);
}

/* All lanes run in lockstep, so a job whose peer's key was refused cannot stop. It walks from the
 * starting curve instead, and its result is not used. */
static void replace_peer(struct sidh_walk *walk, point basis[BASIS_POINTS], fp_mask refused)
{
    fp2_curve start;
    point fixed;

    set_starting_curve(&start);
    fp2_cmov(&walk->curve.plus, &start.plus, refused);
    fp2_cmov(&walk->curve.minus, &start.minus, refused);
    fp2_cmov(&walk->curve.gap, &start.gap, refused);
    for (unsigned i = 0; i < BASIS_POINTS; i++) {
        load_fixed_point(&fixed, walk->side, i);
        fp2_cmov(&basis[i].x, &fixed.x, refused);
    }
}

static void shared(const struct sidh_side sides[2], enum sidh_prime own, struct sidh_task *tasks,
                   bool check_basis)
{
    struct sidh_walk walk;
    point *basis = walk.carried;

    walk_begin(&walk, sides, own);
    fp_mask usable = load_peer(&walk.curve, basis, tasks);
    if (check_basis)
        usable =
            fp_mask_and(usable, is_basis_of_3_torsion(basis, &walk.curve, walk.side->exponent));
    replace_peer(&walk, basis, fp_mask_not(usable));
    for (unsigned job = 0; job < JOBS; job++)
        tasks[job].usable = usable.lane[job];

    find_kernel(&walk, basis, false, tasks);
    traverse(&walk);
    curve_j_invariant(&walk.kernel.x, &walk.curve);
    store(tasks, 0, &walk.kernel.x);
    wipe(&walk, sizeof walk);
}

extern const struct sidh_engine engine PER_LAYOUT(engine);
const struct sidh_engine engine = {JOBS, public_key, shared};
