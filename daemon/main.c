/* isokexd: starts the parts in order, runs the loop, and stops them in reverse. */
#include <fcntl.h>
#include <signal.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "crypto/base/dit.h"
#include "crypto/suite/provider.h"
#include "crypto/suite/secret_heap.h"
#include "daemon/exchange/exchange.h"
#include "daemon/link/service.h"
#include "daemon/pool/pool.h"
#include "daemon/server/server.h"
#include "daemon/server/socket_file.h"
#include "daemon/system/system.h"
#include "daemon/trust/host.h"
#include "daemon/util/clock.h"
#include "daemon/util/log.h"
#include "daemon/util/secret.h"
#include "daemon/util/stack.h"

/* More than the loop's callbacks use, and half of the least `ulimit -s` that is supported. */
#define LOOP_STACK_BYTES ((size_t)128 << 10)

static const int handled_signals[] = {SIGTERM, SIGINT, SIGHUP};

struct program {
    struct config config;
    struct daemon daemon;
    struct listener listener;
    uv_loop_t loop;
    uv_signal_t signals[COUNT_OF(handled_signals)];
    size_t signal_count;
    uv_prepare_t before_waiting;
};

/* A signal that arrives during the start waits for its handler, and one during the stop is lost. */
static void mask_signals(int how)
{
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++)
        sigaddset(&set, handled_signals[i]);
    pthread_sigmask(how, &set, NULL);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct program *program = handle->data;

    if (number == SIGHUP) {
        host_reload(program->daemon.host);
    } else {
        log_info("stopping on %s", number == SIGTERM ? "SIGTERM" : "SIGINT");
        uv_stop(&program->loop);
    }
}

static bool watch_signals(struct program *program, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++) {
        int status = uv_signal_init(&program->loop, &program->signals[i]);

        if (status == 0) {
            program->signal_count++;
            program->signals[i].data = program;
            status = uv_signal_start(&program->signals[i], on_signal, handled_signals[i]);
        }
        if (status != 0)
            return FAIL(error, 0, "cannot handle signals: %s", uv_strerror(status));
    }
    return true;
}

/* Hash states and spilled registers are out of any function's reach but this one's. */
static void wipe_loop_stack(uv_prepare_t *handle)
{
    (void)handle;
    stack_wipe(LOOP_STACK_BYTES);
}

/* Not every system grows a stack for a read below its pointer. */
__attribute__((noinline)) static void map_loop_stack(void)
{
    char stack[LOOP_STACK_BYTES + LOOP_STACK_BYTES / 8];

    stack[0] = 0;
    __asm__ volatile("" : : "r"(stack) : "memory");
}

static void prepare_process(void)
{
    struct rlimit files;
    int descriptor;

    /* Or a socket could become descriptor 2, and receive the log. */
    while ((descriptor = open("/dev/null", O_RDWR)) >= 0 && descriptor <= STDERR_FILENO)
        continue;
    if (descriptor >= 0)
        close(descriptor);
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        (void)setrlimit(RLIMIT_NOFILE, &files);
    }
    signal(SIGPIPE, SIG_IGN);
    map_loop_stack();
}

static bool choose_crypto(struct daemon *daemon, struct error *error)
{
    struct fault fault;

    if (!provider_check(&fault))
        return error_from_fault(error, &fault);
    daemon->backend = backend_choose(daemon->config->backend);
    return daemon->backend ||
           FAIL(error, 0, "the back end %s does not run on this CPU; leave it out to get %s",
                QUOTE(daemon->config->backend), backend_choose(NULL)->name);
}

static bool start_pool(struct daemon *daemon, struct error *error)
{
    struct pool_options options = {
        .backend = daemon->backend,
        .workers = daemon->config->workers,
        .bound_ms = daemon->config->max_queue_ms,
        .metrics = &daemon->metrics,
    };
    int status = pool_start(&daemon->pool, daemon->loop, &options);

    return status == 0 ||
           FAIL(error, 0, "cannot start %u workers: %s; ask for fewer with --workers",
                options.workers, uv_strerror(status));
}

/* The socket comes first: a second daemon is refused before it touches anything, and clients that
 * connect during a slow start wait in the backlog. */
static bool start(struct program *program, struct error *error)
{
    struct daemon *daemon = &program->daemon;
    struct config *config = &program->config;
    struct inherited inherited;

    return harden_early(config, error) && log_start(error) && systemd_inherit(&inherited, error) &&
           listener_open(&program->listener, inherited.local, config->socket, error) &&
           watch_signals(program, error) && start_pool(daemon, error) &&
           host_start(daemon, config, error) &&
           (exchanges_start(daemon) || error_no_memory(error)) &&
           links_start(daemon, &inherited, error) &&
           server_start(daemon, &program->listener, error) && harden_late(config, error);
}

static void stop(struct program *program)
{
    struct daemon *daemon = &program->daemon;

    server_stop(daemon->server);
    listener_close(&program->listener);
    if (daemon->links)
        links_stop(daemon);
    exchanges_stop(daemon->exchanges);
    host_stop(daemon->host);
    pool_stop(daemon->pool);
    for (size_t i = 0; i < program->signal_count; i++)
        uv_close((uv_handle_t *)&program->signals[i], NULL);
    uv_close((uv_handle_t *)&program->before_waiting, NULL);
    uv_run(&program->loop, UV_RUN_DEFAULT);
    host_free(daemon->host);
    uv_loop_close(&program->loop);
}

static bool serve(struct program *program, struct error *error)
{
    struct daemon *daemon = &program->daemon;

    mask_signals(SIG_BLOCK);
    prepare_process();
    if (!forbid_io_uring(&program->config, error))
        return false;
    int status = uv_loop_init(&program->loop);
    if (status != 0)
        return FAIL(error, 0, "cannot start the event loop: %s", uv_strerror(status));
    daemon->loop = &program->loop;
    daemon->metrics.started_ms = clock_now_ms();
    uv_prepare_init(daemon->loop, &program->before_waiting);
    uv_prepare_start(&program->before_waiting, wipe_loop_stack);

    bool started = start(program, error);
    if (started) {
        log_info("ready on %s (%s back end, %u workers)", program->listener.path,
                 daemon->backend->name, program->config.workers);
        systemd_notify_ready();
        mask_signals(SIG_UNBLOCK);
        uv_run(daemon->loop, UV_RUN_DEFAULT);
        mask_signals(SIG_BLOCK);
        systemd_notify_stopping();
    }
    stop(program);
    return started;
}

static bool run(struct program *program, struct error *error)
{
    const struct config *config = &program->config;

    if (config->help) {
        config_write_help(stdout);
        return true;
    }
    if (config->version) {
        puts("isokexd " ISOKEX_BUILD_VERSION);
        return true;
    }
    log_configure(config->log_level, config->log_rate);
    program->daemon.config = config;
    if (!choose_crypto(&program->daemon, error))
        return false;
    return config->check ? host_check(config, error) : serve(program, error);
}

int main(int argc, char **argv)
{
    struct program program = {.listener.socket = -1};
    struct error error;

    dit_enable(); /* Before any thread starts, so that each inherits it. */
    secret_heap = (struct secret_heap){secret_alloc, secret_free};
    if (sodium_init() < 0) {
        log_error("cannot initialise libsodium");
        return EXIT_FAILURE;
    }
    if (!config_load(&program.config, argc, argv, &error)) {
        log_error("%s", error.text);
        return error.code;
    }
    bool ok = run(&program, &error);
    if (!ok)
        log_error("%s", error.text);
    log_stop();
    config_free(&program.config);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
