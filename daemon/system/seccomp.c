/* The filter allows files and sockets, which a reload, the resolver and the
 * modules of NSS need, and threads. It leaves out running programs, forking, tracing, namespaces,
 * mounts, keyrings, BPF, io_uring and the other socket families.
 *
 * Any other call fails with ENOSYS, which a C library takes as a cue to use an older one. Killing
 * would turn each upgrade of that library into a possible outage. */
#include "daemon/system/seccomp.h"

#include "daemon/util/log.h"

#ifndef HAVE_SECCOMP

bool forbid_io_uring(struct error *error)
{

    (void)error;
    return true;
}

bool filter_system_calls(struct error *error)
{
    (void)error;

    log_debug("this build has no system call filter");
    return true;
}

#else

#include "common/list.h"

#include <errno.h>
#include <sched.h>
#include <seccomp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define REFUSE SCMP_ACT_ERRNO(ENOSYS)

/* By name, so that those which an architecture lacks can be skipped. */
static const char allowed[] =
    /* Descriptors and events. */
    "read readv pread64 write writev close lseek _llseek fcntl fcntl64 dup dup2 dup3 pipe2 "
    "eventfd2 epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2 poll ppoll ppoll_time64 "
    "pselect6 pselect6_time64 select _newselect timerfd_create timerfd_settime timerfd_settime64 "
    "timerfd_gettime timerfd_gettime64 "
    /* Files. */
    "open openat access faccessat faccessat2 stat stat64 lstat lstat64 fstat fstat64 newfstatat "
    "fstatat64 statx fstatfs fstatfs64 getdents64 readlink readlinkat getcwd fsync fdatasync flock "
    "rename renameat renameat2 unlink unlinkat statfs statfs64 mkdir mkdirat umask chmod fchmod "
    "fchmodat fchmodat2 "
    /* Sockets. */
    "accept accept4 bind listen connect shutdown getsockname getpeername getsockopt setsockopt "
    "send sendto sendmsg sendmmsg recv recvfrom recvmsg recvmmsg "
    /* Memory. */
    "brk mmap mmap2 munmap mremap mprotect madvise mlock munlock "
    /* Threads, signals and time. */
    "futex futex_time64 set_robust_list rseq sched_yield sched_getaffinity exit exit_group "
    "restart_syscall rt_sigaction rt_sigprocmask rt_sigreturn sigreturn sigaltstack clock_gettime "
    "clock_gettime64 clock_getres clock_getres_time64 clock_nanosleep clock_nanosleep_time64 "
    "nanosleep gettimeofday time "
    /* Facts about this process. */
    "getpid gettid getuid getuid32 geteuid geteuid32 getgid getgid32 getegid getegid32 getrlimit "
    "ugetrlimit getrusage uname sysinfo getrandom";

static int allow_named(scmp_filter_ctx filter)
{
    char names[sizeof allowed], *rest = memcpy(names, allowed, sizeof allowed);
    int status = 0;

    while (rest && status == 0) {
        int call = seccomp_syscall_resolve_name(strsep(&rest, " "));

        if (call >= 0)
            status = seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 0);
    }
    return status;
}

static int allow_some_arguments(scmp_filter_ctx filter)
{
    const struct {
        int call;
        struct scmp_arg_cmp condition;
    } rules[] = {
        {SCMP_SYS(socket), SCMP_A0(SCMP_CMP_EQ, AF_UNIX, 0)},
        {SCMP_SYS(socket), SCMP_A0(SCMP_CMP_EQ, AF_INET, 0)},
        {SCMP_SYS(socket), SCMP_A0(SCMP_CMP_EQ, AF_INET6, 0)},
        {SCMP_SYS(clone), SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD)},
        {SCMP_SYS(ioctl), SCMP_A1(SCMP_CMP_EQ, FIONREAD, 0)},
        {SCMP_SYS(ioctl), SCMP_A1(SCMP_CMP_EQ, FIONBIO, 0)},
        {SCMP_SYS(ioctl), SCMP_A1(SCMP_CMP_EQ, FIOCLEX, 0)},
        /* The zone of an IPv6 address, from its interface's name and back. */
        {SCMP_SYS(ioctl), SCMP_A1(SCMP_CMP_EQ, SIOCGIFINDEX, 0)},
        {SCMP_SYS(ioctl), SCMP_A1(SCMP_CMP_EQ, SIOCGIFNAME, 0)},
        {SCMP_SYS(prctl), SCMP_A0(SCMP_CMP_EQ, PR_SET_NAME, 0)},
        {SCMP_SYS(prlimit64), SCMP_A2(SCMP_CMP_EQ, 0, 0)},
        {SCMP_SYS(tgkill), SCMP_A0(SCMP_CMP_EQ, (scmp_datum_t)getpid(), 0)},
    };
    int status = 0;

    for (size_t i = 0; i < COUNT_OF(rules) && status == 0; i++)
        status =
            seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, rules[i].call, 1, &rules[i].condition);
    /* getaddrinfo asks for this host's addresses. The routing protocol is 0. */
    return status
               ? status
               : seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(socket), 2,
                                  SCMP_A0(SCMP_CMP_EQ, AF_NETLINK, 0), SCMP_A2(SCMP_CMP_EQ, 0, 0));
}

static int allow_what_is_needed(scmp_filter_ctx filter)
{
    int status = allow_named(filter);

    return status ? status : allow_some_arguments(filter);
}

static int refuse_new_rings(scmp_filter_ctx filter)
{
    return seccomp_rule_add(filter, REFUSE, SCMP_SYS(io_uring_setup), 0);
}

/* API level 1 means that there is no seccomp(2), as under an emulator or valgrind. */
static bool kernel_can_filter(void)
{
    return seccomp_api_get() >= 2;
}

static bool load_filter(uint32_t default_action, int (*add_rules)(scmp_filter_ctx),
                        struct error *error)
{
    scmp_filter_ctx filter = seccomp_init(default_action);
    int status = filter ? seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1) : -ENOMEM;

    if (status == 0)
        status = add_rules(filter);
    if (status == 0)
        status = seccomp_load(filter);
    if (filter)
        seccomp_release(filter);
    return status == 0 ||
           FAIL(error, 0, "cannot filter system calls: %s; --seccomp=no goes without the filter",
                strerror(-status));
}

bool forbid_io_uring(struct error *error)
{
    return !kernel_can_filter() || load_filter(SCMP_ACT_ALLOW, refuse_new_rings, error);
}

bool filter_system_calls(struct error *error)
{

    if (!kernel_can_filter()) {
        log_warning("this kernel cannot filter system calls; going on without the filter");
        return true;
    }
    return load_filter(REFUSE, allow_what_is_needed, error);
}

#endif
