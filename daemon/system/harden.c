#include "daemon/system/harden.h"

#include <errno.h>
#include <linux/capability.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/util/log.h"

/* Root still needs to reach its files, to listen on a low port and to lock memory. */
#define KEPT_CAPABILITIES (1U << CAP_DAC_OVERRIDE | 1U << CAP_NET_BIND_SERVICE | 1U << CAP_IPC_LOCK)

/* Capabilities belong to a thread, so this must come before the first one starts. */
static bool drop_capabilities(uint32_t kept)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{0}};

    if (syscall(SYS_capget, &header, sets) != 0)
        return false;
    if (!sets[0].permitted && !sets[1].permitted)
        return true;
    sets[0].permitted &= kept;
    sets[0].effective &= kept;
    sets[0].inheritable = 0;
    sets[1] = (struct __user_cap_data_struct){0};
    return syscall(SYS_capset, &header, sets) == 0;
}

bool harden_process(bool debuggable, struct error *error)
{
    struct rlimit memlock;
    uint32_t kept = KEPT_CAPABILITIES;

#ifdef SANITIZED
    /* The leak checker traces its own process. */
    kept |= 1U << CAP_SYS_PTRACE;
#endif
    /* A write past RLIMIT_FSIZE should fail like one to a full disk, and not end the process. */
    signal(SIGXFSZ, SIG_IGN);
    if (getrlimit(RLIMIT_MEMLOCK, &memlock) == 0) {
        memlock.rlim_cur = memlock.rlim_max;
        (void)setrlimit(RLIMIT_MEMLOCK, &memlock);
    }
    /* A sandbox may refuse these, having done the same already. */
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || !drop_capabilities(kept))
        log_warning("cannot give up privileges: %s", strerror(errno));
    if (debuggable)
        return true;
    (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    return prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == 0 ||
           FAIL(error, 0, "cannot forbid core dumps: %s; --debuggable skips this", strerror(errno));
}
