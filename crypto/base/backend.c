#include "crypto/base/backend.h"

#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

static const struct backend backends[] = {
    {"portable", KERNELS_PORTABLE, false},
#if defined(__x86_64__)
    {"avx2", KERNELS_PORTABLE, true}, /* Haswell has AVX2 but no ADX. */
    {"adx", KERNELS_ADX, false},
    {"avx2", KERNELS_ADX, true},
#elif defined(__aarch64__)
    {"aarch64", KERNELS_AARCH64, false},
#endif
};

#define BACKEND_COUNT (sizeof backends / sizeof backends[0])

#ifdef __x86_64__
static bool has_extended_features(unsigned wanted)
{
    unsigned a, b, c, d;

    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & wanted) == wanted;
}

/* The lanes need FMA, and a system that saves the YMM registers. */
static bool has_usable_fma(void)
{
    const unsigned xmm_and_ymm = 0x6;
    unsigned a, b, c, d;

    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_FMA) || !(c & bit_OSXSAVE))
        return false;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    return (a & xmm_and_ymm) == xmm_and_ymm;
}
#endif

const struct backend *backend_built(size_t index)
{
    return index < BACKEND_COUNT ? &backends[index] : NULL;
}

bool backend_runs_here(const struct backend *backend)
{
#ifdef __x86_64__
    if (backend->scalar == KERNELS_ADX && !has_extended_features(bit_BMI2 | bit_ADX))
        return false;
    if (backend->avx2_lanes && !(has_extended_features(bit_AVX2) && has_usable_fma()))
        return false;
#else
    (void)backend;
#endif
    return true;
}

const struct backend *backend_choose(const char *name)
{
    for (size_t i = BACKEND_COUNT; i-- > 0;) {
        if ((name == NULL || strcmp(name, backends[i].name) == 0) &&
            backend_runs_here(&backends[i]))
            return &backends[i];
    }
    return NULL;
}
