#include "cli/bench/cpu_meter.h"

#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/clock.h"

/* Longer than the pause that a daemon makes before it works ahead. */
#define REST_POLL_MS 200

/* NAN if the daemon has no such counter. */
static double counter_named(const isokex_call *status, const char *name)
{
    const struct isokex_counter *counter;
    for (size_t i = 0; (counter = isokex_result_counter(status, i)); i++)
        if (strcmp(counter->name, name) == 0)
            return (double)counter->value;
    return NAN;
}

static struct cpu_reading take_reading(const struct cpu_meter *meter)
{
    struct cpu_reading reading = {0};
    if (!meter->client)
        return reading;
    isokex_call *status = isokex_status(meter->client);
    if (isokex_wait(status) == ISOKEX_OK) {
        struct timespec used;
        reading.cpu_ms = counter_named(status, "cpu_us") / 1e3;
        if (meter->by_clock && clock_gettime(meter->clock, &used) == 0)
            reading.cpu_ms = (double)used.tv_sec * 1e3 + (double)used.tv_nsec / 1e6;
        /* An encapsulation is a one-time key and a second action. Older daemons make none ahead. */
        reading.stocked_keys = counter_named(status, "stock") +
                               2 * fmax(counter_named(status, "stock_encapsulations"), 0);
        reading.working = counter_named(status, "workers_busy") > 0;
        reading.uptime_ms = isokex_result_daemon(status)->uptime_ms;
        reading.taken_ms = clock_now_ms();
        reading.valid = !isnan(reading.cpu_ms) && !isnan(reading.stocked_keys);
    }
    isokex_free(status);
    return reading;
}

/* The process that listens at the path, or 0. */
static pid_t listener_of(const char *socket_path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct ucred owner = {0};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", socket_path);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return 0;
    if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        (void)getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &owner, &(socklen_t){sizeof owner});
    close(fd);
    return owner.pid;
}

/* The listener may be another program: systemd, or a proxy. */
static bool is_daemon(pid_t pid)
{
    char path[32], name[16] = "";
    snprintf(path, sizeof path, "/proc/%d/comm", (int)pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool named = fgets(name, sizeof name, file) && strcmp(name, "isokexd\n") == 0;
    fclose(file);
    return named;
}

void cpu_meter_open(struct cpu_meter *meter, isokex *client, const char *socket_path)
{
    *meter = (struct cpu_meter){.client = client};
    struct cpu_reading reading = take_reading(meter);
    if (reading.valid)
        return;
    /* An older daemon has every counter but that of its CPU time. */
    pid_t pid = reading.taken_ms && !isnan(reading.stocked_keys) ? listener_of(socket_path) : 0;
    meter->by_clock = pid > 0 && is_daemon(pid) && clock_getcpuclockid(pid, &meter->clock) == 0;
    if (!meter->by_clock)
        cpu_meter_close(meter);
}

void cpu_meter_close(struct cpu_meter *meter)
{
    isokex_close(meter->client);
    meter->client = NULL;
}

/* Waits while the daemon goes on making keys ahead. Returns the CPU time of each key that it has
 * made since `first`, or 0 if it has made none. */
static double watch_refill(const struct cpu_meter *meter, struct cpu_reading first)
{
    struct cpu_reading last = first;
    double polls = 0, poll_cost_ms = 0;
    while (last.valid && last.taken_ms < first.taken_ms + CPU_METER_WAIT_MS) {
        poll(NULL, 0, poll_timeout(last.taken_ms + REST_POLL_MS));
        struct cpu_reading next = take_reading(meter);
        if (!next.valid)
            return 0;
        if (!next.working && next.stocked_keys <= last.stocked_keys) {
            /* The daemon did nothing but answer us, which costs as much as a cheap key. */
            poll_cost_ms = last.working ? 0 : next.cpu_ms - last.cpu_ms;
            break;
        }
        last = next;
        polls++;
    }
    double keys = last.stocked_keys - first.stocked_keys;
    double cost_ms = last.cpu_ms - first.cpu_ms - polls * poll_cost_ms;
    return keys > 0 && cost_ms > 0 ? cost_ms / keys : 0;
}

void cpu_meter_await_rest(struct cpu_meter *meter)
{
    watch_refill(meter, take_reading(meter));
}

void cpu_meter_start(struct cpu_meter *meter)
{
    meter->start = take_reading(meter);
}

void cpu_meter_stop(struct cpu_meter *meter)
{
    meter->stop = meter->start.valid ? take_reading(meter) : meter->start;
}

double cpu_meter_total(struct cpu_meter *meter)
{
    const struct cpu_reading *start = &meter->start, *stop = &meter->stop;
    /* A daemon that is younger than the run has restarted, and lost its count. The second allows
     * for slow answers. */
    if (!stop->valid || stop->cpu_ms < start->cpu_ms ||
        stop->uptime_ms + 1000 < stop->taken_ms - start->taken_ms)
        return NAN;
    double spent_ms = stop->cpu_ms - start->cpu_ms;
    double keys_owed = start->stocked_keys - stop->stocked_keys;
    double owed_ms = keys_owed != 0 ? keys_owed * watch_refill(meter, *stop) : 0;
    return spent_ms + owed_ms > 0 ? spent_ms + owed_ms : spent_ms;
}
