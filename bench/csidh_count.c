/* Usage: csidh_count SPACE COUNT [LIMIT]. Prints the mean field operations of a csidh512 action on
 * seeded keys, and fails if M + S exceeds the limit. Each product within a dot product counts as a
 * whole M. Inversions and Legendre symbols are binary GCDs, and are not counted. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "crypto/csidh/csidh.h"
#include "crypto/field/operation_counts.h"
#include "tests/support/backends.h"

struct fp_counts fp_counts;

int main(int argc, char **argv)
{
    const struct csidh_space *space = argc >= 3 ? csidh_space_named(&csidh512, argv[1]) : NULL;
    unsigned long count = argc >= 3 ? strtoul(argv[2], NULL, 10) : 0;
    uint8_t seed[CSIDH_SEED_BYTES] = {0}, curve[CSIDH_MAX_CURVE_BYTES] = {0};
    int8_t key[CSIDH_MAX_KEY_BYTES];
    const struct backend *scalar = fastest_scalar_backend();

    if (space == NULL || count == 0) {
        fputs("usage: csidh_count SPACE COUNT [LIMIT]\n", stderr);
        return 2;
    }
    for (unsigned long i = 0; i < count; i++) {
        memcpy(seed, &i, sizeof i);
        csidh_key_sample(key, space, seed);
        csidh_act(curve, scalar, space, key, curve, seed);
    }
    double m = (double)fp_counts.multiplications / (double)count;
    double s = (double)fp_counts.squarings / (double)count;
    double additions = (double)fp_counts.additions / (double)count;

    printf("%s: %.0f M + %.0f S = %.0f, and %.0f additions\n", space->name, m, s, m + s, additions);
    return s == 0 || (argc > 3 && m + s > strtod(argv[3], NULL));
}
