/* Linked into a copy of isokexd with --wrap, so that its own calls fail on request.
 *
 * FAULT_DISK=kill:N  dies at the N-th step of changing the state folder, half-way through a write.
 * FAULT_DISK=full:N  fails that step with ENOSPC.
 * FAULT_MEMORY=FILE  fails an allocation whenever its call stack is new. FILE starts as zeros, and
 *                    records the stacks from one run to the next. Each 64-bit word holds a stack's
 *                    hash in its upper half, and the allocation's return offset in its lower half.
 * FAULT_HOLD=FOLDER  blocks a step for as long as FOLDER has a file of the step's name: "lookup"
 *                    (of a user), "card" (decoding one, off the main thread) or "sync" (fsync).
 *                    While a file "slow" is there, each such step is announced and delayed a bit.
 *
 * Each fault is announced on stderr. */
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pwd.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <uv.h>

#include "crypto/ake/card.h"
#include "tests/support/wrap.h"

#define STACK_DEPTH 6
#define STACK_SLOTS 65536

extern const char __executable_start[], etext[];

static int hold_folder = -1;
static long steps_left;
static bool kills;
static atomic_int state_file = -1;
static _Atomic uint64_t *seen_stacks;

__attribute__((constructor)) static void read_plan(void)
{
    const char *disk = getenv("FAULT_DISK"), *memory = getenv("FAULT_MEMORY");
    const char *holds = getenv("FAULT_HOLD");

    if (holds)
        hold_folder = open(holds, O_RDONLY | O_CLOEXEC);
    if (disk) {
        kills = strncmp(disk, "kill:", 5) == 0;
        steps_left = strtol(disk + 5, NULL, 10);
    }
    if (memory) {
        int file = open(memory, O_RDWR | O_CLOEXEC);
        void *frame;

        backtrace(&frame, 1); /* Its first call loads a library. */
        seen_stacks = mmap(NULL, STACK_SLOTS * sizeof *seen_stacks, PROT_READ | PROT_WRITE,
                           MAP_SHARED, file, 0);
        if (seen_stacks == MAP_FAILED)
            abort();
        close(file);
    }
}

static bool is_asked(const char *name)
{
    return hold_folder >= 0 && faccessat(hold_folder, name, F_OK, 0) == 0;
}

static void hold(const char *step)
{
    if (is_asked("slow")) {
        fprintf(stderr, "slow: %s\n", step);
        usleep(10000);
    }
    if (is_asked(step))
        fprintf(stderr, "held: %s\n", step);
    while (is_asked(step))
        usleep(1000);
}

WRAP(struct passwd *, getpwnam, const char *name)
{
    hold("lookup");
    return __real_getpwnam(name);
}

WRAP(struct card *, card_parse, char address[CARD_MAX_ADDRESS_LENGTH + 1], const char *text,
     size_t size, struct fault *fault)
{
    if (gettid() != getpid() || !is_asked("card"))
        hold("card");
    return __real_card_parse(address, text, size, fault);
}

static bool disk_fails(const char *step)
{
    if (--steps_left != 0)
        return false;
    fprintf(stderr, "fault: %s\n", step);
    if (kills)
        raise(SIGKILL);
    errno = ENOSPC;
    return true;
}

WRAP(int, openat64, int folder, const char *name, int flags, ...)
{
    if (!(flags & O_CREAT))
        return __real_openat64(folder, name, flags);
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = va_arg(arguments, mode_t);
    va_end(arguments);
    int file = disk_fails("open") ? -1 : __real_openat64(folder, name, flags, mode);
    state_file = file;
    return file;
}

WRAP(ssize_t, write, int descriptor, const void *bytes, size_t size)
{
    if (descriptor != state_file)
        return __real_write(descriptor, bytes, size);
    if (steps_left == 1)
        __real_write(descriptor, bytes, size / 2);
    return disk_fails("write") ? -1 : __real_write(descriptor, bytes, size);
}

WRAP(int, close, int descriptor)
{
    bool is_state = descriptor == state_file;

    if (is_state)
        state_file = -1;
    int status = __real_close(descriptor);
    return is_state && disk_fails("close") ? -1 : status;
}

WRAP(int, fsync, int descriptor)
{
    hold("sync");
    return disk_fails(descriptor == state_file ? "sync" : "sync folder") ? -1
                                                                         : __real_fsync(descriptor);
}

WRAP(int, renameat, int from_folder, const char *from, int to_folder, const char *to)
{
    return disk_fails("rename") ? -1 : __real_renameat(from_folder, from, to_folder, to);
}

WRAP(int, unlinkat, int folder, const char *name, int flags)
{
    return strstr(name, ".peer") && disk_fails("unlink") ? -1
                                                         : __real_unlinkat(folder, name, flags);
}

/* Hashes the offsets of the program's own frames, which are the same in every run. */
static uint64_t hash_stack(void)
{
    void *frames[STACK_DEPTH];
    int count = backtrace(frames, STACK_DEPTH);
    uint64_t hash = 0;

    for (int i = 0; i < count; i++) {
        uintptr_t at = (uintptr_t)frames[i], start = (uintptr_t)__executable_start;

        if (at >= start && at < (uintptr_t)etext)
            hash = (hash ^ (at - start)) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return hash >> 32;
}

#define MEMORY_FAILS() memory_fails(__builtin_return_address(0))

static bool memory_fails(const char *site)
{
    if (!seen_stacks)
        return false;
    uint64_t hash = hash_stack() << 32 | (uint32_t)(site - __executable_start);
    for (size_t slot = hash >> 48;; slot = (slot + 1) % STACK_SLOTS) {
        uint64_t found = 0;

        if (atomic_compare_exchange_strong(&seen_stacks[slot], &found, hash))
            break;
        if (found == hash)
            return false;
    }
    fputs("fault: memory\n", stderr);
    errno = ENOMEM;
    return true;
}

WRAP(void *, malloc, size_t size)
{
    return MEMORY_FAILS() ? NULL : __real_malloc(size);
}

WRAP(void *, calloc, size_t count, size_t size)
{
    return MEMORY_FAILS() ? NULL : __real_calloc(count, size);
}

WRAP(void *, realloc, void *block, size_t size)
{
    return MEMORY_FAILS() ? NULL : __real_realloc(block, size);
}

WRAP(void *, reallocarray, void *block, size_t count, size_t size)
{
    return MEMORY_FAILS() ? NULL : __real_reallocarray(block, count, size);
}

WRAP(void *, secret_alloc, size_t size)
{
    return MEMORY_FAILS() ? NULL : __real_secret_alloc(size);
}

WRAP(char *, strdup, const char *text)
{
    return MEMORY_FAILS() ? NULL : __real_strdup(text);
}

WRAP(char *, strndup, const char *text, size_t size)
{
    return MEMORY_FAILS() ? NULL : __real_strndup(text, size);
}

WRAP(FILE *, open_memstream, char **text, size_t *size)
{
    return MEMORY_FAILS() ? NULL : __real_open_memstream(text, size);
}

WRAP(int, asprintf, char **text, const char *format, ...)
{
    va_list arguments;

    if (MEMORY_FAILS())
        return -1;
    va_start(arguments, format);
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    int length = vasprintf(text, format, arguments);
    va_end(arguments);
    return length;
}

/* Every fifth write finds its socket full. That reaches the code which allocates a queued write. */
WRAP(int, uv_try_write, uv_stream_t *stream, const uv_buf_t *buffers, unsigned count)
{
    static unsigned calls;

    return seen_stacks && ++calls % 5 == 0 ? UV_EAGAIN
                                           : __real_uv_try_write(stream, buffers, count);
}
