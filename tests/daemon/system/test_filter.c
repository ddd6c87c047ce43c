/* Hardens itself as isokexd does, and checks what it can and can no longer do. */
#include <errno.h>
#include <grp.h>
#include <netdb.h>
#include <pthread.h>
#include <pwd.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/system/harden.h"
#include "daemon/system/seccomp.h"
#include "tests/support/unit.h"

#define assert_filtered(call) assert_true((errno = 0, (call) == -1 && errno == ENOSYS))

static void *resolve(void *name)
{
    struct addrinfo *found, hints = {.ai_flags = AI_ADDRCONFIG, .ai_socktype = SOCK_STREAM};

    if (getaddrinfo(name, "7440", &hints, &found) != 0)
        return NULL;
    freeaddrinfo(found);
    return name;
}

/* "localhost" is unknown on a system without /etc/hosts. A child process finds out: a lookup in
 * this one would load the resolver's modules early, and the test is that they load under the
 * filter. */
static char *name_that_resolves(void)
{
    int status = -1;
    pid_t child = fork();

    if (child == 0)
        _exit(!resolve("localhost"));
    waitpid(child, &status, 0);
    return status == 0 ? "localhost" : "127.0.0.1";
}

static void names_are_still_looked_up_on_a_new_thread(void **state)
{
    pthread_t thread;
    void *result;

    assert_non_null(getpwnam("root"));
    assert_non_null(getgrnam("root"));
    assert_int_equal(pthread_create(&thread, NULL, resolve, *state), 0);
    assert_int_equal(pthread_join(thread, &result), 0);
    assert_non_null(result);
}

/* Each call is harmless if it does get through. */
TEST_CASE(what_the_daemon_never_does_is_refused)
{
    char *const nothing[] = {"", NULL};

    assert_filtered(execve("/nonexistent", nothing, nothing + 1));
    assert_filtered(ptrace(PTRACE_PEEKDATA, getpid(), NULL, NULL));
    assert_filtered(unshare(0));
    assert_filtered(kill(getpid(), 0));
    assert_filtered(socket(AF_PACKET, SOCK_RAW, 0));
    assert_filtered(prctl(PR_SET_DUMPABLE, 1, 0, 0, 0));
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    assert_int_equal(child, -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(names_are_still_looked_up_on_a_new_thread, name_that_resolves()),
        cmocka_unit_test(what_the_daemon_never_does_is_refused),
    };
    struct error error;

    if (!harden_process(false, &error) || !filter_system_calls(&error)) {
        print_error("%s\n", error.text);
        return 1;
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
