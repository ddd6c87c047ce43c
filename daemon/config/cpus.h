/* How many CPUs this process can keep busy. */
#ifndef ISOKEX_CONFIG_CPUS_H
#define ISOKEX_CONFIG_CPUS_H

#include <stdint.h>

/* The CPUs that it may run on, or its cgroup's CPU quota rounded up, if that is less. Never 0. */
uint32_t cpus_usable(void);

#endif
