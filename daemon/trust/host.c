#include "daemon/trust/internal.h"

#include "daemon/system/system.h"
#include "daemon/util/secret.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define TICK_MS 1000
#define TICKS_BETWEEN_SAVES 5

struct host *host_new(struct config *config)
{
    struct host *host = calloc(1, sizeof *host);

    if (!host)
        return NULL;
    host->config = config;
    host->state = (struct state){.path = config->state, .folder = -1};
    host->owner = geteuid();
    list_init(&host->observers);
    list_init(&host->retired);
    list_init(&host->creations);
    list_init(&host->peers);
    list_init(&host->waiting);
    list_init(&host->running);
    list_init(&host->settled);
    list_init(&host->changes.waiting);
    table_init(&host->by_name);
    table_init(&host->by_fingerprint);
    tally_init(&host->quotas);
    tally_init(&host->rates);
    tally_init(&host->audited);
    return host;
}

void host_free(struct host *host)
{
    if (!host)
        return;
    audit_flush(host);
    log_flush();
    list_for_each(link, &host->peers)
        peer_free(container_of(link, struct known_peer, link));
    identities_free(host);
    table_free(&host->by_name);
    table_free(&host->by_fingerprint);
    tally_clear(&host->quotas);
    tally_clear(&host->rates);
    state_close(&host->state);
    free(host);
}

static bool load_roster(struct host *host, struct error *error)
{
    struct roster roster;
    struct error failure;

    if (!roster_read(&roster, host, host->config, error))
        return false;
    roster_apply(&roster);
    if (!roster_conclude(&roster, false, &failure))
        folder_note_failure(host, &failure, 0);
    return true;
}

/* Identities come first, so that they get the memory that can be locked. */
static bool load(struct host *host, struct error *error)
{
    return identities_open(host, error) && peer_files_load(host, error) &&
           load_roster(host, error) && pair_cache_load(host, error);
}

bool host_check(const struct config *config, struct error *error)
{
    struct config copy = *config;
    struct host *host = host_new(&copy);
    bool may_read = access(config->state, R_OK | X_OK) == 0 || errno != EACCES;

    if (!host)
        return error_no_memory(error);
    if (!may_read)
        log_warning("not checking the state folder %s, which this user may not read",
                    config->state);
    bool ok =
        (!may_read || state_open(&host->state, config->state, false, error)) && load(host, error);
    if (ok) {
        health_log_warnings(host);
        log_info("checked %s: %zu services, %zu identities, %zu peers",
                 config->path ? config->path : "the defaults", config->service_count,
                 host->identity_count, host->name_count);
    }
    host_free(host);
    return ok;
}

static void on_tick(uv_timer_t *timer)
{
    struct host *host = container_of(timer, struct host, tick);

    tally_clear(&host->rates);
    audit_flush(host);
    log_flush();
    identities_expire(host);
    pairings_advance(host);
    identities_show_ready(host);
    host_announce_pairings(host);
    folder_tick(host);
    if (++host->ticks % TICKS_BETWEEN_SAVES == 0)
        pair_cache_save(host);
    if (!host->warned_of_swap && secret_usage().unlocked) {
        host->warned_of_swap = true;
        log_warning(SWAP_WARNING);
    }
}

static void on_watchdog(uv_timer_t *timer)
{
    (void)timer;
    systemd_notify_alive();
}

static void open_handles(struct host *host)
{
    uint64_t alive_ms = systemd_alive_interval_ms();

    uv_timer_init(host->daemon->loop, &host->tick);
    uv_timer_init(host->daemon->loop, &host->watchdog);
    errand_open(&host->config_reader, host->daemon->loop);
    errand_open(&host->changes.errand, host->daemon->loop);
    uv_timer_start(&host->tick, on_tick, TICK_MS, TICK_MS);
    if (alive_ms)
        uv_timer_start(&host->watchdog, on_watchdog, alive_ms, alive_ms);
    host->handles_open = true;
}

bool host_start(struct daemon *daemon, struct config *config, struct error *error)
{
    struct host *host = daemon->host = host_new(config);

    if (!host)
        return error_no_memory(error);
    host->daemon = daemon;
    if (!state_open(&host->state, config->state, true, error) || !load(host, error))
        return false;
    open_handles(host);
    host->starting = true;
    pairings_catch_up(host, SIZE_MAX);
    health_log_warnings(host);
    return true;
}

void host_stop(struct host *host)
{
    if (!host || !host->handles_open)
        return;
    host->handles_open = false;
    uv_close((uv_handle_t *)&host->tick, NULL);
    uv_close((uv_handle_t *)&host->watchdog, NULL);
    /* A reload that is still reading gives up. The changes that were asked for are carried out. */
    host->stopping = true;
    pair_cache_save(host);
    errand_finish(&host->changes.errand);
    errand_finish(&host->config_reader);
    errand_finish(&host->changes.errand);
    errand_close(&host->config_reader);
    errand_close(&host->changes.errand);
    pairings_stop(host);
}

const struct config *host_config(const struct host *host)
{
    return host->config;
}

const char *host_name(const struct host *host)
{
    return host->name;
}

uint64_t host_generation(const struct host *host)
{
    return host->generation;
}

void host_observe(struct host *host, struct host_observer *observer)
{
    list_append(&host->observers, &observer->link);
}

void host_changed(struct host *host)
{
    host->announced_generation = ++host->generation;
    host->census.is_current = false;
    list_for_each(link, &host->observers) {
        const struct host_observer *observer = container_of(link, struct host_observer, link);

        if (observer->changed)
            observer->changed(observer->owner);
    }
}

void host_announce_pairings(struct host *host)
{
    if (host->announced_generation != host->generation)
        host_changed(host);
}

void host_announce_revoked(struct host *host, const char *name)
{
    list_for_each(link, &host->observers) {
        const struct host_observer *observer = container_of(link, struct host_observer, link);

        if (observer->peer_revoked)
            observer->peer_revoked(observer->owner, name);
    }
}
