/* For AArch64. Prints the DIT flag before dit_enable, after it, and in a thread that starts later;
 * or "none" if the processor has no such flag. */
#ifdef __aarch64__ /* The linter reads this file on other processors too. */
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/auxv.h>

#include "crypto/base/dit.h"
#include "tests/support/wrap.h"

static bool has_flag(void)
{
    uint64_t features;

    __asm__ volatile("mrs %0, id_aa64pfr0_el1" : "=r"(features));
    return features >> 48 & 15;
}

/* qemu 7.2 emulates the flag, but does not announce it as Linux does. */
WRAP(unsigned long, getauxval, unsigned long type)
{
    return __real_getauxval(type) | (type == AT_HWCAP && has_flag() ? HWCAP_DIT : 0);
}

static void *print_flag(void *unused)
{
    uint64_t flags;

    __asm__ volatile("mrs %0, s3_3_c4_c2_5" : "=r"(flags));
    printf("%d\n", (int)(flags >> 24 & 1));
    return unused;
}

int main(void)
{
    pthread_t thread;

    if (!has_flag()) {
        dit_enable();
        puts("none");
        return 0;
    }
    print_flag(NULL);
    dit_enable();
    print_flag(NULL);
    return pthread_create(&thread, NULL, print_flag, NULL) || pthread_join(thread, NULL);
}
#endif
