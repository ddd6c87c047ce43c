#include "crypto/base/cpu.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <stdbool.h>

/* Bits of XCR0. Even on 256-bit registers, AVX-512 faults unless the system saves all its state. */
#define SAVES_AVX 0x06u    /* XMM and YMM. */
#define SAVES_AVX512 0xe6u /* Also the masks, the upper halves of ZMM0 to 15, and ZMM16 to 31. */

static bool has_all(unsigned flags, unsigned wanted)
{
    return (flags & wanted) == wanted;
}

/* XCR0, or 0 if the processor lacks FMA or the operating system does not use XSAVE. */
static unsigned state_saved_with_fma(void)
{
    unsigned a, b, c, d;

    if (!__get_cpuid(1, &a, &b, &c, &d) || !has_all(c, bit_FMA | bit_OSXSAVE))
        return 0;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    return a;
}
#endif

unsigned cpu_features(void)
{
    unsigned features = 0;

#ifdef __x86_64__
    unsigned a, b, c, d;

    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d))
        return 0;
    unsigned saved = state_saved_with_fma();
    if (has_all(b, bit_BMI2 | bit_ADX))
        features |= CPU_ADX;
    if (has_all(b, bit_AVX2 | bit_BMI | bit_BMI2) && has_all(saved, SAVES_AVX))
        features |= CPU_AVX2;
    if (has_all(b, bit_AVX512F | bit_AVX512VL | bit_AVX512IFMA) && has_all(saved, SAVES_AVX512))
        features |= CPU_IFMA;
#endif
    return features;
}
