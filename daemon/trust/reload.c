/* SIGHUP. The config and then the roster are read off the loop, and take effect together in one
 * step on it. The config is read before the reload takes its turn, since looking up users may be
 * slow, and `peer remove` should not wait for that. */
#include "daemon/trust/internal.h"

#include "daemon/system/system.h"

/* The loop waits this long for each of the two files. A reload of ordinary size thus takes effect
 * before any request that follows the signal. */
#define PATIENCE_MS 5

struct reload {
    struct change change;
    struct config config; /* The new one; once that is in force, what is left of the old. */
    struct roster roster;
    bool applied;
};

static void begin(struct host *host);

/* A SIGHUP that came meanwhile may stand for an edit that this reload has not seen. Then nothing
 * announces the end until the next one is complete too. */
static void end(struct host *host, const struct error *failure)
{
    host->reloading = false;
    if (host->stopping)
        return;
    host->reloads++;
    host->reload_failed = failure != NULL;
    if (failure)
        host->reload_failure = *failure;
    if (host->reload_again) {
        log_info("another SIGHUP came meanwhile; reading the config and the roster again");
        begin(host);
        return;
    }
    if (failure)
        log_write(NULL, LOG_LEVEL_ERROR, "reload failed, keeping the old config: %s",
                  failure->text);
    else
        log_write(NULL, LOG_LEVEL_INFO, "reloaded: %zu services, %zu peers",
                  host->config->service_count, host->name_count);
    systemd_notify_ready();
}

static void clear(struct change *change)
{
    struct reload *reload = (struct reload *)change;

    config_free(&reload->config);
    end(change->host, reload->applied ? NULL : &change->error);
}

static bool save_pairings(struct change *change)
{
    if (!change->worked)
        folder_note_failure(change->host, &change->error, 0);
    health_log_warnings(change->host);
    return pair_cache_save_then(change, NULL);
}

/* Losing its section takes a service from its users, but also lifts its list of peers. */
static void warn_of_opened_services(const struct config *config, const struct config *older)
{
    for (size_t i = 0; i < older->service_count && config->allow_unlisted_services; i++)
        if (!config_service(config, older->services[i].name))
            log_warning("[service %s] is gone, so that service is now for the owner alone, with "
                        "any peer; to close it, set allow-unlisted-services = no",
                        older->services[i].name);
}

static bool tidy_up(struct change *change)
{
    struct reload *reload = (struct reload *)change;

    warn_of_opened_services(change->host->config, &reload->config);
    config_free(&reload->config);
    return roster_conclude(&reload->roster, true, &change->error);
}

static bool apply(struct change *change)
{
    struct reload *reload = (struct reload *)change;
    struct host *host = change->host;

    if (!change->worked)
        return false;
    roster_apply(&reload->roster);
    config_update(host->config, &reload->config);
    reload->applied = true;
    log_configure(host->config->log_level, host->config->log_rate);
    /* With more new cards than that, this step is long enough already. */
    pairings_catch_up(host, reload->roster.new_cards > PAIRINGS_AT_ONCE ? 0 : PAIRINGS_AT_ONCE);
    host_changed(host);
    return change_run(change, tidy_up, save_pairings);
}

static bool read_roster(struct change *change)
{
    struct reload *reload = (struct reload *)change;

    return roster_read(&reload->roster, change->host, &reload->config, &change->error);
}

static bool take_turn(struct change *change)
{
    return change_run(change, read_roster, apply);
}

static void read_config(void *data)
{
    struct reload *reload = data;
    struct change *change = &reload->change;

    change->worked = config_load_again(&reload->config, change->host->config,
                                       &change->host->stopping, &change->error);
}

static void on_config_read(void *data)
{
    struct change *change = data;

    if (change->worked)
        change_queue_urgently(change, take_turn);
    else
        change_fail(change);
}

static void begin(struct host *host)
{
    struct reload *reload = change_new(host, sizeof *reload, NULL, clear);
    struct error error;

    host->reloading = true;
    host->reload_again = false;
    if (reload) {
        errand_start(&host->config_reader, read_config, on_config_read, reload);
    } else {
        error_no_memory(&error);
        end(host, &error);
    }
}

void host_reload(struct host *host)
{
    systemd_notify_reloading();
    if (host->reloading) {
        host->reload_again = true;
        return;
    }
    begin(host);
    errand_await(&host->config_reader, PATIENCE_MS);
    errand_await(&host->changes.errand, PATIENCE_MS);
}
