#include "crypto/sike/montgomery.h"

/* r = 2 (X Xq - Z Zq : X Zq - Z Xq), loose: the core of every addition and isogeny.  Cost 2M. */
static void cross(point *r, const point *p, const folded *q)
{
    folded f;

    fp2_pair_butterfly(&f, p);
    fp2_pair_mul_crossed(r, q, &f);
    fp2_pair_butterfly(r, r);
}

/* With s = (X + Z)^2, d = (X - Z)^2 and g = s - d:
 *     X' = gap * d * s        Z' = g * (gap * d + plus * g) */
void point_double(point *r, const point *p, const fp2_curve *e)
{
    fp2_pair right, left; /* They end as (s, g) and the other two factors. */

    fp2_pair_butterfly(&right, p);
    fp2_pair_sqr(&right, &right);
#if LAYOUT_SPREAD
    fp2_pair spare;

    fp2_pair_butterfly(&spare, &right);
    FP2_PAIR_PICK(&left, &right, 1, &spare, 1);
    FP2_PAIR_PICK(&right, &right, 0, &spare, 1);
    fp2_pair_set(&spare, &e->gap, &e->plus);
    fp2_pair_mul(&left, &left, &spare);
    fp2_pair_butterfly(&spare, &left);
    FP2_PAIR_PICK(&left, &left, 0, &spare, 0);
#else
    fp2_mul(&left.part[0], &e->gap, &right.part[1]);
    fp2_sub_loose(&right.part[1], &right.part[0], &right.part[1]);
    fp2_mul(&left.part[1], &e->plus, &right.part[1]);
    fp2_add_loose(&left.part[1], &left.part[1], &left.part[0]);
#endif
    fp2_pair_mul(r, &left, &right);
}

/* r = (u, v) of point_triple. Each layout gets 2 (X^2 - Z^2) in the way that is cheaper for it. */
static void tripling_terms(fp2_pair *r, const point *p, const fp2_curve *e)
{
    fp2_pair squares, scaled; /* (s, d) and (plus * s, minus * d) */

#if LAYOUT_SPREAD
    static const fp2_pair zero;
    fp2_pair left, right, middle; /* The last is (plus * s^2, X^2 - Z^2). */

    fp2_pair_butterfly(&right, p);
    fp2_pair_sqr(&squares, &right);
    fp2_pair_set(&scaled, &e->plus, &e->minus);
    fp2_pair_mul(&scaled, &scaled, &squares);
    FP2_PAIR_PICK(&left, &scaled, 0, &right, 0);
    FP2_PAIR_PICK(&right, &squares, 0, &right, 1);
    fp2_pair_mul(&middle, &left, &right);

    fp2_pair_butterfly(&left, &scaled);
    FP2_PAIR_PICK(&left, &left, 1, &scaled, 1);
    fp2_add_loose(right.part, middle.part, middle.part);
    FP2_PAIR_PICK(&right, &right, 1, &squares, 1);
    fp2_pair_mul(r, &left, &right);
    FP2_PAIR_PICK(&middle, &zero, 0, &middle, 0);
    fp2_sub(r->part, r->part, middle.part);
#else
    fp2 *s = &squares.part[0], *d = &squares.part[1], *u = &r->part[0], *v = &r->part[1];
    fp2 *plus_s = &scaled.part[0], *minus_d = &scaled.part[1];

    fp2_pair_butterfly(&squares, p);
    fp2_pair_sqr(&squares, &squares);
    fp2_mul(plus_s, &e->plus, s);
    fp2_mul(minus_d, &e->minus, d);
    fp2_add_loose(u, &p->part[0], &p->part[0]);
    fp2_sqr(u, u);
    fp2_add(v, s, d);
    fp2_sub_loose(u, u, v); /* 4X^2 - s - d */
    fp2_sub_loose(v, plus_s, minus_d);
    fp2_mul(u, u, v);
    fp2_pair_mul(&scaled, &scaled, &squares);
    fp2_sub(v, &scaled.part[1], &scaled.part[0]);
#endif
}

/* Faz-Hernandez, Lopez, Ochoa-Jimenez and Rodriguez-Henriquez (2017). With s and d as above,
 * u = 2 (X^2 - Z^2)(plus * s - minus * d) and v = minus * d^2 - plus * s^2:
 *     X' = X (u + v)^2        Z' = Z (u - v)^2 */
void point_triple(point *r, const point *p, const fp2_curve *e)
{
    fp2_pair factors;

    tripling_terms(&factors, p, e);
    fp2_pair_butterfly(&factors, &factors);
    fp2_pair_sqr(&factors, &factors);
    fp2_pair_mul(r, p, &factors);
}

void point_add(point *p, const point *q, const point *other)
{
    folded f;

    fp2_pair_butterfly(&f, q);
    cross(p, p, &f);
    fp2_pair_sqr(p, p);
    fp2_pair_mul_crossed(p, p, other);
}

void point_add_fixed(point *p, const fp2 *ratio, const point *other)
{
    fp2 x, z, scaled;

    fp2_pair_get(&x, &z, p);
    fp2_sub_loose(&scaled, &x, &z);
    fp2_mul(&scaled, &scaled, ratio);
    fp2_add(&x, &x, &z);
    fp2_pair_set(p, &scaled, &x);
    fp2_pair_butterfly(p, p);
    fp2_pair_sqr(p, p);
    fp2_pair_mul_crossed(p, p, other);
}

static void times_four(fp2 *r, const fp2 *a)
{
    fp2_add(r, a, a);
    fp2_add(r, r, r);
}

/* With s1, s2 and s3 the elementary symmetric functions of the three x:
 *     (A : C) = ((s2 - 1)^2 - 4 s1 s3 : 4 s3) */
fp_mask curve_from_basis(fp2_curve *e, const fp2 x[3])
{
    fp2 one, s1, s2, s3, a, c, discriminant;

    fp2_set_one(&one);
    fp2_add(&s1, &x[0], &x[1]);
    fp2_mul(&s2, &s1, &x[2]);
    fp2_mul(&s3, &x[0], &x[1]);
    fp2_add(&s1, &s1, &x[2]);
    fp2_add(&s2, &s2, &s3);
    fp2_sub(&s2, &s2, &one);
    fp2_mul(&s3, &s3, &x[2]);
    fp2_sqr(&a, &s2);
    times_four(&c, &s3);
    fp2_mul(&s1, &s1, &c);
    fp2_sub(&a, &a, &s1);

    fp2_add(&c, &c, &c);
    fp2_add(&e->plus, &a, &c);
    fp2_sub(&e->minus, &a, &c);
    fp2_add(&e->gap, &c, &c);

    fp2_mul(&discriminant, &e->plus, &e->minus);
    return fp_mask_not(fp_mask_or(fp2_is_zero(&discriminant), fp2_is_zero(&c)));
}

/* With m = plus * minus:  j = 16 (gap^2 + 16 m)^3 / (m gap^4). */
void curve_j_invariant(fp2 *j, const fp2_curve *e)
{
    fp2 m, gap2, top, top2, bottom;

    fp2_mul(&m, &e->plus, &e->minus);
    fp2_sqr(&gap2, &e->gap);
    times_four(&top, &m);
    times_four(&top, &top);
    fp2_add(&top, &top, &gap2);
    fp2_sqr(&top2, &top);
    fp2_sqr(&bottom, &gap2);
    fp2_mul(&top, &top, &top2);
    fp2_mul(&bottom, &bottom, &m);
    fp2_inv(&bottom, &bottom);
    fp2_mul(j, &top, &bottom);
    times_four(j, j);
    times_four(j, j);
}

/* (plus : gap) = (Z^2 - X^2 : Z^2).  Cost 2S. */
static void codomain_of_degree_2(fp2_curve *e, const point *kernel)
{
    fp2_pair squares;

    fp2_pair_sqr(&squares, kernel);
    fp2_pair_get(&e->minus, &e->gap, &squares);
    fp2_sub(&e->plus, &e->gap, &e->minus);
    fp2_neg(&e->minus, &e->minus);
}

/* (plus : minus) = ((X - Z)(3X + Z)^3 : (X + Z)(3X - Z)^3).  Cost 4M + 2S. */
static void codomain_of_degree_3(fp2_curve *e, const point *kernel, const folded *f)
{
    fp2_pair base, power;
    fp2 x, z;

    fp2_pair_get(&x, &z, kernel);
    fp2_add(&e->gap, &x, &x);
    fp2_add(&x, &x, &e->gap);
    fp2_pair_set(&base, &x, &z);
    fp2_pair_butterfly(&base, &base);
    fp2_pair_sqr(&power, &base);
    fp2_pair_mul_crossed(&base, &base, f);
    fp2_pair_mul(&power, &power, &base);
    fp2_pair_get(&e->plus, &e->minus, &power);
    fp2_sub(&e->gap, &e->plus, &e->minus);
}

/* Degree 4 is P -> cross(P, K)^2, followed by the 2-isogeny with kernel (Xk^2 : Zk^2). */
void isogeny_from_kernel(isogeny *phi, fp2_curve *codomain, const point *kernel, unsigned degree)
{
    point squared;

    phi->degree = degree;
    fp2_pair_butterfly(&phi->kernel, kernel);
    if (degree == 2) {
        codomain_of_degree_2(codomain, kernel);
    } else if (degree == 3) {
        codomain_of_degree_3(codomain, kernel, &phi->kernel);
    } else {
        fp2_pair_sqr(&squared, kernel);
        fp2_pair_butterfly(&phi->squared_kernel, &squared);
        codomain_of_degree_2(codomain, &squared);
    }
}

void isogeny_push(point *p, const isogeny *phi)
{
    point factor;

    cross(&factor, p, &phi->kernel);
    if (phi->degree == 3) {
        fp2_pair_sqr(&factor, &factor);
    } else if (phi->degree == 4) {
        fp2_pair_sqr(p, &factor);
        cross(&factor, p, &phi->squared_kernel);
    }
    fp2_pair_mul(p, p, &factor);
}
