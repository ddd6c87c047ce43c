#include "daemon/trust/reload.h"

#include <stdlib.h>

#include "common/clock.h"
#include "daemon/system/systemd.h"
#include "daemon/trust/endorsed.h"
#include "daemon/trust/folder.h"
#include "daemon/trust/health.h"
#include "daemon/trust/host.h"
#include "daemon/trust/observers.h"
#include "daemon/trust/pair_cache.h"
#include "daemon/trust/peers.h"
#include "daemon/util/log.h"

/* The loop waits this long for each of the two files. A reload of ordinary size thus takes effect
 * before any request that follows the signal. */
#define PATIENCE_MS 5

/* `isokex reload` waits this long for pair secrets. Those of a large new roster take minutes. */
#define PAIRING_PATIENCE_MS 10000

struct reloads {
    uint64_t count;
    bool running, again, failed;
    struct error failure;
    /* Clients that wait for a reload to begin, for it to end, and for the work that follows it. */
    struct list next_waits, running_waits, settling_waits;
};

struct reload {
    struct change change;
    struct config config; /* The new one; once that is in force, what is left of the old. */
    struct authorities *authorities; /* Likewise. */
    struct roster roster;
    bool applied;
};

struct reloads *reloads_new(void)
{
    return calloc(1, sizeof(struct reloads));
}

uint64_t reloads_count(const struct host *host)
{
    return host->reloads->count;
}

const struct error *reload_failure(const struct host *host)
{
    return host->reloads->failed ? &host->reloads->failure : NULL;
}

void reloads_answer(struct host *host)
{
    if (endorsed_are_being_judged(host))
        return;
    list_for_each_entry(struct reload_wait, wait, &host->reloads->settling_waits, link) {
        if (pairings_pending(host) == 0 || clock_now_ms() >= wait->patience_ends_ms) {
            list_remove(&wait->link);
            wait->done(wait, NULL);
        }
    }
}

static void tell_waits(struct host *host, const struct error *failure)
{
    list_for_each_entry(struct reload_wait, wait, &host->reloads->running_waits, link) {
        wait->patience_ends_ms = clock_now_ms() + PAIRING_PATIENCE_MS;
        list_remove(&wait->link);
        if (failure)
            wait->done(wait, failure);
        else
            list_append(&host->reloads->settling_waits, &wait->link);
    }
    reloads_answer(host);
}

static void begin(struct host *host);

/* A SIGHUP that came meanwhile may stand for an edit that this reload has not seen. Then another
 * reload follows, and only its end is announced. */
static void end(struct host *host, const struct error *failure)
{
    host->reloads->running = false;
    if (host->stopping)
        return;
    host->reloads->count++;
    host->reloads->failed = failure != NULL;
    if (failure)
        host->reloads->failure = *failure;
    tell_waits(host, failure);
    if (host->reloads->again) {
        log_info("another SIGHUP came meanwhile; reading the config and the roster again");
        begin(host);
        return;
    }
    if (failure)
        log_write(NULL, LOG_LEVEL_ERROR, "reload failed, keeping the old config: %s",
                  failure->text);
    else
        log_write(NULL, LOG_LEVEL_INFO, "reloaded: %zu services, %zu peers",
                  host->config->service_count, peers_count(host));
    systemd_notify("READY=1");
}

static void clear(struct change *change)
{
    struct reload *reload = (struct reload *)change;

    config_free(&reload->config);
    authorities_release(reload->authorities);
    end(change->host, reload->applied ? NULL : &change->error);
}

static bool save_pairings(struct change *change)
{
    if (!change->worked)
        folder_note_failure(change->host, &change->error, 0);
    health_log_warnings(change->host);
    return pair_cache_save_then(change, NULL);
}

/* Deleting a service's section takes it from its users, but also lifts its limit on peers. */
static void warn_of_opened_services(const struct config *config, const struct config *older)
{
    for (size_t i = 0; i < older->service_count && config->allow_unlisted_services; i++)
        if (!config_service(config, older->services[i].name))
            log_warning("[service %s] is gone, so that service is now only for root and the "
                        "daemon's user, with "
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
    struct authorities *older = host->authorities;
    host->authorities = reload->authorities;
    host->authorities_serial++;
    reload->authorities = older;
    reload->applied = true;
    log_configure(host->config->log_level, host->config->log_rate);
    /* With many new cards this step is long enough already, so it makes no pairing itself. */
    pairings_catch_up(host, reload->roster.new_cards > PAIRINGS_AT_ONCE ? 0 : PAIRINGS_AT_ONCE);
    observers_tell_change(host);
    endorsed_judge_again(host);
    return change_run(change, tidy_up, save_pairings);
}

static bool read_roster(struct change *change)
{
    struct reload *reload = (struct reload *)change;

    return roster_read(&reload->roster, change->host, &reload->config, &change->error);
}

static bool begin_roster(struct change *change)
{
    return change_run(change, read_roster, apply);
}

static void read_config(void *data)
{
    struct reload *reload = data;
    struct change *change = &reload->change;

    change->worked = config_load_again(&reload->config, change->host->config,
                                       &change->host->stopping, &change->error) &&
                     (reload->authorities = authorities_load(&reload->config, &change->error));
}

static void on_config_read(void *data)
{
    struct change *change = data;

    if (change->worked)
        change_queue_urgently(change, begin_roster);
    else
        change_fail(change);
}

static void begin(struct host *host)
{
    struct reload *reload = change_new(host, sizeof *reload, NULL, clear);
    struct error error;

    host->reloads->running = true;
    host->reloads->again = false;
    list_for_each_entry(struct reload_wait, wait, &host->reloads->next_waits, link)
        list_move_to_end(&host->reloads->running_waits, &wait->link);
    if (reload) {
        background_start(&host->config_thread, read_config, on_config_read, reload);
    } else {
        error_no_memory(&error);
        end(host, &error);
    }
}

void reload_start(struct host *host)
{
    systemd_notify_reloading();
    if (host->reloads->running) {
        host->reloads->again = true;
        return;
    }
    begin(host);
    background_await(&host->config_thread, PATIENCE_MS);
    background_await(&host->change_thread, PATIENCE_MS);
}

void reload_and_tell(struct host *host, struct reload_wait *wait)
{
    list_append(&host->reloads->next_waits, &wait->link);
    reload_start(host);
}
