/* x-only arithmetic and isogenies on C y^2 = C x^3 + A x^2 + C x over F_p^2.
 * Coordinates are tight, outputs may alias inputs, and M and S count F_p^2 operations. */
#ifndef ISOKEX_SIKE_MONTGOMERY_H
#define ISOKEX_SIKE_MONTGOMERY_H

#include "crypto/sike/fp2_pair.h"

typedef fp2_pair point; /* (X : Z) */

typedef struct {
    fp2 plus, minus, gap; /* A + 2C, A - 2C and 4C, up to a common factor. */
} fp2_curve;

/* (X + Z, X - Z) of a point, loose. */
typedef fp2_pair folded;

typedef struct {
    unsigned degree; /* 2, 3 or 4 */
    folded kernel;
    folded squared_kernel; /* The same of (X^2 : Z^2), for degree 4 only. */
} isogeny;

/* r = [2]P.  Cost 4M + 2S. */
void point_double(point *r, const point *p, const fp2_curve *e) PER_LAYOUT(point_double);

/* r = [3]P.  Cost 7M + 5S. */
void point_triple(point *r, const point *p, const fp2_curve *e) PER_LAYOUT(point_triple);

/* P becomes P + Q if `other` is P - Q, or P - Q if `other` is P + Q.  `other` may not alias p.
 * Cost 4M + 2S. */
void point_add(point *p, const point *q, const point *other) PER_LAYOUT(point_add);

/* The same, with Q given as ratio = (x + 1) / (x - 1).  Cost 3M + 2S. */
void point_add_fixed(point *p, const fp2 *ratio, const point *other) PER_LAYOUT(point_add_fixed);

/* The curve on which x[0], x[1] and x[2] are x(P), x(Q) and x(P - Q).
 * Returns the lanes where there is one and it is smooth. */
fp_mask curve_from_basis(fp2_curve *e, const fp2 x[3]) PER_LAYOUT(curve_from_basis);

void curve_j_invariant(fp2 *j, const fp2_curve *e) PER_LAYOUT(curve_j_invariant);

/* Needs a kernel point of order `degree` that does not lie above (0, 0).
 * Degree 4 lands on the mirror image (x -> -x) of SIKE's codomain, which is isomorphic to it. A
 * further step of degree 4 gives the same result from either. */
void isogeny_from_kernel(isogeny *phi, fp2_curve *codomain, const point *kernel, unsigned degree)
    PER_LAYOUT(isogeny_from_kernel);

/* P = phi(P).  Cost 4M, 4M + 2S or 6M + 2S by degree. */
void isogeny_push(point *p, const isogeny *phi) PER_LAYOUT(isogeny_push);

#endif
