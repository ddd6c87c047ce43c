#include "libclient/clock.h"

#include <limits.h>
#include <time.h>

uint64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

int poll_timeout(uint64_t deadline)
{
    if (deadline == NEVER)
        return -1;
    uint64_t now = now_ms();
    if (deadline <= now)
        return 0;
    return deadline - now > INT_MAX ? INT_MAX : (int)(deadline - now);
}
