#include "crypto/base/dit.h"

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>

void dit_enable(void)
{
    /* The word encodes "msr dit, 1", which assemblers accept by name only when targeting Armv8.4.
     * The barriers keep later instructions from starting while the flag is still clear. */
    if (getauxval(AT_HWCAP) & HWCAP_DIT)
        __asm__ volatile(".inst 0xd503415f; dsb nsh; isb" : : : "memory");
}
#else
void dit_enable(void)
{
}
#endif
