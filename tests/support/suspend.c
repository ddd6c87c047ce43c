/* Linked into a copy of isokexd or isokex, to make it see a suspend of the machine: the clocks that
 * count time asleep jump by the milliseconds that a test writes into the file ISOKEX_SLEPT. */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "tests/support/wrap.h"

static const _Atomic uint64_t *slept_ms;

__attribute__((constructor)) static void map_slept_time(void)
{
    const char *path = getenv("ISOKEX_SLEPT");
    int file = path ? open(path, O_RDONLY) : -1;

    slept_ms = mmap(NULL, sizeof *slept_ms, PROT_READ, MAP_SHARED, file, 0);
    if (slept_ms == MAP_FAILED)
        abort();
    close(file);
}

WRAP(int, clock_gettime, clockid_t clock, struct timespec *now)
{
    int status = __real_clock_gettime(clock, now);

    if (clock == CLOCK_BOOTTIME || clock == CLOCK_REALTIME) {
        uint64_t ns = (uint64_t)now->tv_nsec + *slept_ms * 1000000;

        now->tv_sec += (time_t)(ns / 1000000000);
        now->tv_nsec = (long)(ns % 1000000000);
    }
    return status;
}
