#include "tests/daemon/link/core/simulation.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/util/secret.h"

struct simulated_call {
    struct peer_call call;
    struct simulated_user *user;
    struct list in_user;
    unsigned peer_restarts;
    uint8_t ids[MAX_BATCH_KEYS * LINK_ID_BYTES];
};

static struct simulation *simulation_of(const struct node *node)
{
    return container_of(node->network, struct simulation, network);
}

static struct simulated_user *user_of(const struct node *node)
{
    return &simulation_of(node)->users[node - node->network->nodes];
}

static struct sighting *sight(struct simulated_user *user, const struct key_view *view)
{
    struct simulation *simulation = simulation_of(user->node);
    struct sighting seen = {0}, *known = simulation->sightings;

    simulation->on_old_cards += !view->origin->own_fingerprint[IS_NEW_CARD];
    memcpy(seen.id, view->id, LINK_ID_BYTES);
    memcpy(seen.key, view->key, view->length);
    while (known < simulation->sightings + simulation->sighting_count &&
           memcmp(known->id, seen.id, LINK_ID_BYTES) != 0)
        known++;
    if (known == simulation->sightings + MAX_SIGHTINGS)
        abort();
    if (known == simulation->sightings + simulation->sighting_count)
        simulation->sightings[simulation->sighting_count++] = seen;

    if (memcmp(known->key, seen.key, sizeof seen.key) != 0)
        simulation->violations |= TWO_KEYS;
    if (known->seen_by[user - simulation->users])
        simulation->violations |= SEEN_TWICE;
    known->seen_by[user - simulation->users] = true;
    return known;
}

static bool on_done(struct peer_call *call, const struct call_result *result)
{
    struct simulated_call *pending = container_of(call, struct simulated_call, call);
    struct simulation *simulation = simulation_of(pending->user->node);
    struct node *peer = other_node(pending->user->node);
    struct key_view theirs;

    if (simulation->network.now - call->started > simulation->slowest_call)
        simulation->slowest_call = simulation->network.now - call->started;
    if (result->error) {
        simulation->violations |= CALL_FAILED;
        simulation->last_error = result->error->code;
    } else if (call->kind != CALL_PING) {
        simulation->keys++;
    }
    for (size_t i = 0; !result->error && i < call->count; i++) {
        sight(pending->user, &result->keys[i]);
        if (strcmp(result->keys[i].label, call->label) != 0)
            simulation->violations |= TWO_KEYS;
        if (shared_keys_get(peer->mesh, &theirs, result->keys[i].id, 1, call->service))
            sight(user_of(peer), &theirs);
        else if (peer->restarts == pending->peer_restarts)
            simulation->violations |= NOT_SERVED;
    }
    list_remove(&pending->in_user);
    free(pending);
    return true;
}

void simulation_call(struct simulation *simulation, int end, enum call_kind kind)
{
    struct simulated_user *user = &simulation->users[end];
    struct simulated_call *pending = malloc(sizeof *pending);

    if (!pending)
        abort();
    *pending = (struct simulated_call){
        .call = {.kind = kind,
                 .service = "orders",
                 .count = kind == CALL_NEW ? simulation->batch_size : kind == CALL_FRESH,
                 .ids = pending->ids,
                 .length = KEY_MIN_BYTES + network_draw(&simulation->network, 49),
                 .quota = SIZE_MAX,
                 .ttl = KEY_TTL,
                 .patience = simulation->call_timeout,
                 .timeout = simulation->call_timeout,
                 .done = on_done},
        .user = user,
        .peer_restarts = other_node(user->node)->restarts,
    };
    /* Calls without a label, and with either of two, follow each other. */
    pending->call.label[0] = "\0ab"[pending->call.length % 3];
    list_append(&user->calls, &pending->in_user);
    if (!calls_start(user->node->mesh, &pending->call, other_node(user->node)->name))
        abort();
}

static void check_life(const struct simulated_user *user)
{
    struct simulation *simulation = simulation_of(user->node);

    if (user->has_epoch && simulation->network.now > user->epoch_time + user->epoch_life)
        simulation->violations |= OUTLIVED;
}

static void on_event(struct key_watcher *watcher, Isokex__WatchEvent__Kind kind,
                     const struct key_view *view)
{
    struct simulated_user *user = container_of(watcher, struct simulated_user, watcher);
    struct simulation *simulation = simulation_of(user->node);

    check_life(user);
    user->has_epoch = kind == ISOKEX__WATCH_EVENT__KIND__NEW;
    if (user->has_epoch) {
        if (!sight(user, view)->seen_by[0]) /* alice leads. */
            simulation->violations |= NOT_LED;
        memcpy(user->epoch, view->id, LINK_ID_BYTES);
        user->epoch_time = simulation->network.now;
        user->epoch_life = view->expires_in;
        user->epochs++;
    } else if (kind == ISOKEX__WATCH_EVENT__KIND__EXPIRED) {
        user->expiries++;
    } else {
        user->revocations++;
        user->watching = false;
    }
}

static void stop_watching(struct simulated_user *user)
{
    check_life(user);
    if (user->watching)
        watchers_remove(&user->watcher);
    user->watching = user->has_epoch = false;
}

static void on_started(struct node *node)
{
    struct simulated_user *user = user_of(node);
    struct error error;

    user->watching = user->watcher.period != 0;
    if (user->watching &&
        !watchers_add(node->mesh, &user->watcher, other_node(node)->name, "vpn", 32, &error))
        abort();
}

static void on_stopping(struct node *node)
{
    struct simulated_user *user = user_of(node);

    stop_watching(user);
    for (struct list *next; (next = list_pop(&user->calls));) {
        struct simulated_call *pending = container_of(next, struct simulated_call, in_user);

        calls_cancel(&pending->call);
        free(pending);
    }
}

void simulation_watch(struct simulation *simulation, int end, uint64_t period)
{
    struct simulated_user *user = &simulation->users[end];

    stop_watching(user);
    user->watcher.period = period;
    on_started(user->node);
}

void simulation_wait(struct simulation *simulation, uint64_t duration)
{
    network_run_until(&simulation->network, simulation->network.now + duration);
}

static bool is_settled(const struct simulation *simulation)
{
    const struct simulated_user *users = simulation->users;

    for (const struct simulated_user *user = users; user < users + 2; user++) {
        struct mesh_figures figures = mesh_figures(user->node->mesh);

        if (!user->has_epoch || !list_empty(&user->calls) || figures.links != 1 ||
            figures.strangers)
            return false;
    }
    return memcmp(users[0].epoch, users[1].epoch, LINK_ID_BYTES) == 0;
}

void simulation_settle(struct simulation *simulation)
{
    struct network *network = &simulation->network;
    unsigned steady = 0;

    network->mishaps_per_mille = 0;
    network->mishap = MISHAP_NONE;
    if (network->partition_ends > network->now)
        network_run_until(network, network->partition_ends);

    /* One timeout for a link to fail, one for a stranded attempt, and one of back-off. */
    simulation_wait(simulation, 3 * network->limits.timeout);
    unsigned dials = network->nodes[0].dials + network->nodes[1].dials;
    for (int i = 0; i < 20; i++) {
        simulation_wait(simulation, 37);
        steady += is_settled(simulation);
    }
    /* The ends differ only while an Activate is on its way. */
    if (steady < 15 || network->nodes[0].dials + network->nodes[1].dials != dials)
        simulation->violations |= NOT_RECOVERED;
}

struct simulation *simulation_new(uint64_t seed)
{
    struct simulation *simulation = malloc(sizeof *simulation);

    if (!simulation)
        abort();
    memset(simulation, 0, offsetof(struct simulation, sightings));
    network_init(&simulation->network, seed);
    simulation->network.started = on_started;
    simulation->network.stopping = on_stopping;
    simulation->call_timeout = 1000000;
    simulation->batch_size = 1;
    for (int end = 0; end < 2; end++) {
        simulation->users[end].node = &simulation->network.nodes[end];
        simulation->users[end].watcher.notify = on_event;
    }
    return simulation;
}

unsigned simulation_end(struct simulation *simulation)
{
    network_free(&simulation->network);

    unsigned violations = simulation->violations | (secret_usage().allocated ? SECRET_LEFT : 0);
    free(simulation);
    return violations;
}
