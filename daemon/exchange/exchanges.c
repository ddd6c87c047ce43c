/* What all handshakes share: the engine's view of the host, the replay cache and the stock. */
#include <stdlib.h>

#include "common/clock.h"
#include "daemon/exchange/state.h"
#include "daemon/exchange/stock.h"
#include "daemon/trust/known_peers.h"

static const struct identity *find_identity(void *owner, const uint8_t *fingerprint)
{
    const struct exchanges *all = owner;

    return identities_find_recent(all->host, fingerprint);
}

static const struct card *find_peer(void *owner, const uint8_t *fingerprint)
{
    const struct exchanges *all = owner;
    const struct peer *peer = known_find_fingerprint(all->host, fingerprint);

    if (peer && (peer->endorsed_until || peer_is_paired(peer)))
        return peer->card;
    return endorsed_admission_find_card(all, fingerprint);
}

static void on_host_changed(void *owner)
{
    struct exchanges *all = owner;

    stock_forget_removed_peers(all->stock, &all->ake);
}

struct exchanges *exchanges_start(struct host *host, struct metrics *metrics)
{
    struct exchanges *all = malloc(sizeof *all);
    struct replay_cache *replays = replay_cache_new();
    struct stock_options options = {host->loop, host->pool, metrics, host->config->stock,
                                    STOCK_LIFE_MS};
    struct stock *stock = all && replays ? stock_start(&options) : NULL;

    if (!stock) {
        replay_cache_free(replays);
        free(all);
        return NULL;
    }
    *all = (struct exchanges){.host = host, .metrics = metrics, .stock = stock};
    all->ake = (struct ake_host){
        .user = all,
        .find_identity = find_identity,
        .find_peer = find_peer,
        .random = randombytes_buf,
        .start_time = clock_ns(CLOCK_REALTIME),
        .one_time_key_space = host->config->one_time_key_space,
        .replays = replays,
    };
    all->observer = (struct host_observer){.changed = on_host_changed, .owner = all};
    observers_add(host, &all->observer);
    admission_start(&all->admission, host);
    uv_idle_init(host->loop, &all->idle);
    all->idle.data = all;
    return all;
}

static void on_closed(uv_handle_t *idle)
{
    free(idle->data);
}

void exchanges_stop(struct exchanges *all)
{
    if (!all)
        return;
    gate_index_stop(&all->admission.gates);
    table_free(&all->admission.claims);
    list_remove(&all->observer.link);
    stock_stop(all->stock);
    replay_cache_free(all->ake.replays);

    uv_close((uv_handle_t *)&all->idle, on_closed);
}

struct ake_host *exchanges_ake(struct exchanges *all)
{
    return &all->ake;
}

struct exchange_load exchanges_load(const struct exchanges *all)
{
    return (struct exchange_load){
        .open = all->open_count,
        .stocked_keys = stock_keys(all->stock),
        .stocked_encapsulations = stock_encapsulations(all->stock),
    };
}
