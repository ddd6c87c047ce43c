#include "crypto/base/cpu.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <stdbool.h>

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

unsigned cpu_features(void)
{
    unsigned features = 0;

#ifdef __x86_64__
    unsigned a, b, c, d;

    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d))
        return 0;
    if (b & bit_BMI2 && b & bit_ADX)
        features |= CPU_ADX;
    if (b & bit_AVX2 && has_usable_fma())
        features |= CPU_AVX2;
#endif
    return features;
}
