/* The optional instructions that this processor has. */
#ifndef ISOKEX_BASE_CPU_H
#define ISOKEX_BASE_CPU_H

enum cpu_feature {
    CPU_ADX = 1,  /* With BMI2. */
    CPU_AVX2 = 2, /* With FMA, BMI1 and BMI2, and an operating system that saves YMM registers. */
    CPU_IFMA = 4, /* AVX-512 F, VL and IFMA, and one that saves all of the AVX-512 state. */
};

/* The flags above, or-ed together. */
unsigned cpu_features(void);

#endif
