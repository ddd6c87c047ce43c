#include "daemon/trust/host.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/clock.h"
#include "daemon/trust/audit.h"
#include "daemon/trust/blocks.h"
#include "daemon/trust/endorsed.h"
#include "daemon/trust/first_start.h"
#include "daemon/trust/folder.h"
#include "daemon/trust/health.h"
#include "daemon/trust/identity_changes.h"
#include "daemon/trust/observers.h"
#include "daemon/trust/own_endorsements.h"
#include "daemon/trust/pair_cache.h"
#include "daemon/trust/peer_files.h"
#include "daemon/trust/reload.h"
#include "daemon/util/log.h"
#include "daemon/x509/authorities.h"

#define TICK_MS 1000
#define TICKS_BETWEEN_SAVES 5

struct host *host_new(struct config *config)
{
    struct host *host = calloc(1, sizeof *host);

    if (!host)
        return NULL;
    host->config = config;
    host->authorities_serial = 1;
    host->state = (struct state){.path = config->state, .folder = -1};
    if ((host->audit = audit_new()) && (host->changes = changes_new()) &&
        (host->folder = folder_new()) && (host->health = health_new()) &&
        (host->identities = identities_new()) && (host->observers = observers_new()) &&
        (host->pair_cache = pair_cache_new()) && (host->pairings = pairings_new()) &&
        (host->peers = peers_new()) && (host->policy = policy_new()) &&
        (host->reloads = reloads_new()) && (host->blocks = blocks_new()) &&
        (host->own_endorsements = own_endorsements_new()) && (host->endorsed = endorsed_new()))
        return host;
    host_free(host);
    return NULL;
}

void host_free(struct host *host)
{
    if (!host)
        return;
    audit_free(host->audit);
    log_flush();
    peers_free(host->peers); /* Before the pairings and the cache, which each peer leaves. */
    endorsed_free(host->endorsed);
    identities_free(host->identities);
    policy_free(host->policy);
    blocks_free(host->blocks);
    own_endorsements_free(host->own_endorsements);
    authorities_release(host->authorities);
    free(host->changes);
    free(host->folder);
    free(host->health);
    free(host->observers);
    free(host->pair_cache);
    free(host->pairings);
    free(host->reloads);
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
    return first_start_identities(host, error) && blocks_load(host, error) &&
           own_endorsements_load(host, error) && peer_files_load(host, error) &&
           (host->authorities = authorities_load(host->config, error)) &&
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
                 identities_count(host), peers_count(host));
    }
    host_free(host);
    return ok;
}

/* Endorsements expire on whole seconds, so this runs just after each while there are any. */
static void on_whole_second(uv_timer_t *timer)
{
    struct host *host = timer->data;
    uint64_t past_ms = clock_ns(CLOCK_REALTIME) % SECOND_NS / 1000000;

    if (endorsed_review(host))
        observers_tell_change(host);
    if (endorsed_count(host))
        uv_timer_start(timer, on_whole_second, 1001 - past_ms, 0);
}

static void on_tick(uv_timer_t *timer)
{
    struct host *host = timer->data;

    policy_tick(host);
    audit_flush(host->audit);
    log_flush();
    identities_expire(host);
    pairings_advance(host);
    identities_show_ready(host);
    if (endorsed_count(host) && !uv_is_active((uv_handle_t *)&host->whole_second))
        on_whole_second(&host->whole_second);
    observers_catch_up(host);
    reloads_answer(host);
    folder_tick(host);
    if (++host->ticks % TICKS_BETWEEN_SAVES == 0)
        pair_cache_save(host);
    health_tick(host);
}

bool host_start(struct host *host, uv_loop_t *loop, struct pool *pool, struct error *error)
{
    host->loop = loop;
    host->pool = pool;
    if (!state_open(&host->state, host->config->state, true, error) || !load(host, error))
        return false;
    uv_timer_init(loop, &host->tick);
    uv_timer_init(loop, &host->whole_second);
    host->tick.data = host->whole_second.data = host;
    uv_timer_start(&host->tick, on_tick, TICK_MS, TICK_MS);
    background_open(&host->config_thread, loop);
    background_open(&host->change_thread, loop);
    pairings_open(host);
    health_log_warnings(host);
    return true;
}

void host_stop(struct host *host)
{
    if (!host || !host->tick.data) /* It never started. */
        return;
    uv_close((uv_handle_t *)&host->tick, NULL);
    uv_close((uv_handle_t *)&host->whole_second, NULL);
    /* A reload that is still reading gives up. The changes that were asked for are carried out. */
    host->stopping = true;
    pair_cache_save(host);
    background_finish(&host->change_thread);
    background_close(&host->config_thread);
    background_close(&host->change_thread);
    pairings_close(host);
    endorsed_close(host);
}
