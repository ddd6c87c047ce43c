#include "crypto/sike/montgomery.h"

static void fold(folded *r, const point *p)
{
    fp2_add_sub_loose(&r->sum, &r->difference, &p->x, &p->z);
}

/* r = 2 (X Xq - Z Zq : X Zq - Z Xq), loose: the core of every addition and isogeny.  Cost 2M. */
static void cross(point *r, const point *p, const folded *q)
{
    folded f;
    fp2 u, v;

    fold(&f, p);
    fp2_mul_pair(&u, &f.difference, &q->sum, &v, &f.sum, &q->difference);
    fp2_add_sub_loose(&r->x, &r->z, &u, &v);
}

static void square_both(point *r, const point *p)
{
    fp2_sqr_pair(&r->x, &p->x, &r->z, &p->z);
}

static void scale_both(point *r, const point *p, const fp2 *x_factor, const fp2 *z_factor)
{
    fp2_mul_pair(&r->x, &p->x, x_factor, &r->z, &p->z, z_factor);
}

/* With s = (X + Z)^2, d = (X - Z)^2 and g = s - d:
 *     X' = gap * d * s        Z' = g * (gap * d + plus * g) */
void point_double(point *r, const point *p, const fp2_curve *e)
{
    folded f;
    fp2 s, d, g, gap_d, plus_g;

    fold(&f, p);
    fp2_sqr_pair(&s, &f.sum, &d, &f.difference);
    fp2_sub_loose(&g, &s, &d);
    fp2_mul_pair(&gap_d, &e->gap, &d, &plus_g, &e->plus, &g);
    fp2_add_loose(&plus_g, &plus_g, &gap_d);
    fp2_mul_pair(&r->x, &gap_d, &s, &r->z, &plus_g, &g);
}

/* Faz-Hernandez, Lopez, Ochoa-Jimenez and Rodriguez-Henriquez (2017). With s and d as above,
 * u = (plus * s - minus * d)(4X^2 - s - d) and v = minus * d^2 - plus * s^2:
 *     X' = X (u + v)^2        Z' = Z (u - v)^2 */
void point_triple(point *r, const point *p, const fp2_curve *e)
{
    folded f;
    point factor;
    fp2 s, d, plus_s, minus_d, plus_ss, w, u, v;

    fold(&f, p);
    fp2_add_loose(&w, &p->x, &p->x);
    fp2_sqr_pair(&s, &f.sum, &d, &f.difference);
    fp2_mul_pair(&plus_s, &e->plus, &s, &minus_d, &e->minus, &d);
    fp2_mul_and_sqr(&plus_ss, &plus_s, &s, &w, &w);
    fp2_add(&s, &s, &d);
    fp2_sub_loose(&w, &w, &s);
    fp2_sub_loose(&u, &plus_s, &minus_d);
    fp2_mul_pair(&u, &u, &w, &v, &minus_d, &d);
    fp2_sub(&v, &v, &plus_ss);
    fp2_add_sub_loose(&factor.x, &factor.z, &u, &v);
    square_both(&factor, &factor);
    scale_both(r, p, &factor.x, &factor.z);
}

void point_add(point *p, const point *q, const point *other)
{
    folded f;

    fold(&f, q);
    cross(p, p, &f);
    square_both(p, p);
    scale_both(p, p, &other->z, &other->x);
}

void point_add_fixed(point *p, const fp2 *ratio, const point *other)
{
    fp2 u, v;

    fp2_sub_loose(&u, &p->x, &p->z);
    fp2_mul(&u, &u, ratio);
    fp2_add(&v, &p->x, &p->z);
    fp2_add_sub_loose(&p->x, &p->z, &u, &v);
    square_both(p, p);
    scale_both(p, p, &other->z, &other->x);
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
    fp2_mul_pair(&s2, &s1, &x[2], &s3, &x[0], &x[1]);
    fp2_add(&s1, &s1, &x[2]);
    fp2_add(&s2, &s2, &s3);
    fp2_sub(&s2, &s2, &one);
    fp2_mul_and_sqr(&s3, &s3, &x[2], &a, &s2);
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

    fp2_mul_and_sqr(&m, &e->plus, &e->minus, &gap2, &e->gap);
    times_four(&top, &m);
    times_four(&top, &top);
    fp2_add(&top, &top, &gap2);
    fp2_sqr_pair(&top2, &top, &bottom, &gap2);
    fp2_mul_pair(&top, &top, &top2, &bottom, &bottom, &m);
    fp2_inv(&bottom, &bottom);
    fp2_mul(j, &top, &bottom);
    times_four(j, j);
    times_four(j, j);
}

/* (plus : gap) = (Z^2 - X^2 : Z^2).  Cost 2S. */
static void codomain_of_degree_2(fp2_curve *e, const point *kernel)
{
    fp2_sqr_pair(&e->minus, &kernel->x, &e->gap, &kernel->z);
    fp2_sub(&e->plus, &e->gap, &e->minus);
    fp2_neg(&e->minus, &e->minus);
}

/* (plus : minus) = ((X - Z)(3X + Z)^3 : (X + Z)(3X - Z)^3).  Cost 4M + 2S. */
static void codomain_of_degree_3(fp2_curve *e, const point *kernel, const folded *f)
{
    point base, power;

    fp2_add(&base.x, &kernel->x, &kernel->x);
    fp2_add(&base.x, &base.x, &kernel->x);
    fp2_add_sub_loose(&base.x, &base.z, &base.x, &kernel->z);
    square_both(&power, &base);
    scale_both(&base, &base, &f->difference, &f->sum);
    fp2_mul_pair(&e->plus, &power.x, &base.x, &e->minus, &power.z, &base.z);
    fp2_sub(&e->gap, &e->plus, &e->minus);
}

/* Degree 4 is P -> cross(P, K)^2, followed by the 2-isogeny with kernel (Xk^2 : Zk^2). */
void isogeny_from_kernel(isogeny *phi, fp2_curve *codomain, const point *kernel, unsigned degree)
{
    point squared;

    phi->degree = degree;
    fold(&phi->kernel, kernel);
    if (degree == 2) {
        codomain_of_degree_2(codomain, kernel);
    } else if (degree == 3) {
        codomain_of_degree_3(codomain, kernel, &phi->kernel);
    } else {
        square_both(&squared, kernel);
        fold(&phi->squared_kernel, &squared);
        codomain_of_degree_2(codomain, &squared);
    }
}

void isogeny_push(point *p, const isogeny *phi)
{
    point factor;

    cross(&factor, p, &phi->kernel);
    if (phi->degree == 3) {
        square_both(&factor, &factor);
    } else if (phi->degree == 4) {
        square_both(p, &factor);
        cross(&factor, p, &phi->squared_kernel);
    }
    scale_both(p, p, &factor.x, &factor.z);
}
