/* The CPU time that a daemon spends on a run, from the counters in its status.
 *
 * A daemon makes one-time keys and encapsulations ahead of the handshakes that use them. So a run
 * may use keys that were paid for before it, or leave keys that it paid for and never used. The
 * meter corrects for both, at the price that the daemon pays for such keys once the run is over. */
#ifndef ISOKEX_CLI_BENCH_CPU_METER_H
#define ISOKEX_CLI_BENCH_CPU_METER_H

#include <isokex.h>
#include <time.h>

/* The longest wait for a daemon that is making keys ahead. */
#define CPU_METER_WAIT_MS 5000

struct cpu_reading {
    bool valid;
    bool working; /* Some worker is running a job. */
    double cpu_ms, stocked_keys;
    uint64_t uptime_ms, taken_ms;
};

/* All zeros is a meter that knows nothing. */
struct cpu_meter {
    isokex *client;
    bool by_clock; /* The daemon has no counter of CPU time, so `clock` is its process's. */
    clockid_t clock;
    struct cpu_reading start, stop;
};

/* Takes the client, which is one of the daemon at socket_path. */
void cpu_meter_open(struct cpu_meter *meter, isokex *client, const char *socket_path);
void cpu_meter_close(struct cpu_meter *meter);

/* Waits until the daemon has stopped making keys ahead. */
void cpu_meter_await_rest(struct cpu_meter *meter);

void cpu_meter_start(struct cpu_meter *meter);
void cpu_meter_stop(struct cpu_meter *meter);

/* The milliseconds from start to stop, or NAN if they are unknown. May wait as above. */
double cpu_meter_total(struct cpu_meter *meter);

#endif
