/* One set's code for one kind of kernels and one layout: the only indirect call that a job makes.
 */
#ifndef ISOKEX_CSIDH_ENGINE_H
#define ISOKEX_CSIDH_ENGINE_H

#include "crypto/csidh/csidh.h"

/* Each takes from one job to as many as its layout holds. Curves have the right length. */
struct csidh_engine {
    void (*act)(const struct csidh_space *space, const struct csidh_action *jobs, size_t count);
    void (*validate)(const struct csidh_set *set, struct csidh_validation *const *jobs,
                     size_t count);
};

/* NULL where the build has none. */
struct csidh_engines {
    const struct csidh_engine *scalar[KERNELS_AARCH64 + 1]; /* By enum scalar_kernels. */
    const struct csidh_engine *stacked, *spread;            /* In AVX2 lanes. */
};

#endif
