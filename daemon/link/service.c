/* Starts and stops the mesh, turns it with the loop, and reports on it. */
#include "daemon/link/service.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "daemon/link/world.h"
#include "daemon/system/system.h"
#include "daemon/util/clock.h"

static void on_deadline(uv_timer_t *timer);

static void run(struct links *links)
{
    uv_idle_stop(&links->awake);
    uv_check_stop(&links->after_reading);

    uint64_t due = mesh_run(links->mesh);
    if (due == NEVER)
        uv_timer_stop(&links->deadline);
    else /* libuv would run a timer of 0 ms again before it next polls. */
        uv_timer_start(&links->deadline, on_deadline, later(clock_delay_ms(due), 1), 0);
}

static void on_deadline(uv_timer_t *timer)
{
    run(timer->data);
}

static void on_check(uv_check_t *check)
{
    run(check->data);
}

/* An active idle handle keeps the loop from blocking before the check. */
static void on_idle(uv_idle_t *idle)
{
    (void)idle;
}

void links_wake(struct links *links)
{
    uv_idle_start(&links->awake, on_idle);
    uv_check_start(&links->after_reading, on_check);
}

static void wake_for_tcp(struct tcp *tcp)
{
    links_wake(container_of(tcp, struct links, tcp));
}

static uint64_t as_period(uint64_t time)
{
    return time < LINK_MIN_PERIOD_MS ? LINK_MIN_PERIOD_MS : earlier(time, LINK_MAX_PERIOD_MS);
}

static struct mesh_limits limits_of(const struct config *config)
{
    struct rlimit descriptors = {.rlim_cur = RLIM_INFINITY};

    (void)getrlimit(RLIMIT_NOFILE, &descriptors);
    return (struct mesh_limits){
        .renew = as_period(config->link_renew_ms),
        .timeout = as_period(config->link_timeout_ms),
        .max_ttl = config->max_key_ttl_ms,
        .keys = config->max_keys,
        .keys_per_peer = config->max_keys_per_peer,
        /* Clients may take half of the descriptors, and the links need some. */
        .strangers = earlier(config->max_strangers, descriptors.rlim_cur / 4),
    };
}

static void on_host_changed(void *owner)
{
    struct links *links = owner;
    struct mesh_limits limits = limits_of(host_config(links->daemon->host));

    subscriptions_review(links);
    mesh_review(links->mesh, &limits);
    links_wake(links);
}

static void on_peer_revoked(void *owner, const char *name)
{
    struct links *links = owner;

    mesh_revoke(links->mesh, name);
    links_wake(links);
}

bool links_start(struct daemon *daemon, const struct inherited *inherited, struct error *error)
{
    const struct config *config = host_config(daemon->host);
    struct mesh_limits limits = limits_of(config);
    struct links *links = calloc(1, sizeof *links);

    if (links) {
        links->daemon = daemon;
        links->mesh = mesh_new(&daemon_world, links, host_name(daemon->host), &limits);
    }
    if (!links || !links->mesh) {
        free(links);
        return error_no_memory(error);
    }
    daemon->links = links;
    list_init(&links->subscriptions);
    list_init(&links->troubled_subscriptions);
    uv_idle_init(daemon->loop, &links->awake);
    uv_check_init(daemon->loop, &links->after_reading);
    uv_timer_init(daemon->loop, &links->deadline);
    links->awake.data = links->after_reading.data = links->deadline.data = links;
    links->open_handles = 3;
    links->observer = (struct host_observer){
        .peer_revoked = on_peer_revoked, .changed = on_host_changed, .owner = links};
    host_observe(daemon->host, &links->observer);

    links->tcp.loop = daemon->loop;
    links->tcp.mesh = links->mesh;
    links->tcp.wake = wake_for_tcp;
    _Static_assert(COUNT_OF(inherited->tcp) <= MAX_LISTENERS, "every inherited socket is used");
    for (size_t i = 0; i < inherited->tcp_count; i++)
        if (!tcp_adopt_listener(&links->tcp, inherited->tcp[i], error))
            return false;
    return inherited->tcp_count || !config->listen ||
           tcp_listen(&links->tcp, config->listen, error);
}

static void on_closed(uv_handle_t *handle)
{
    struct links *links = handle->data;

    if (--links->open_handles == 0)
        free(links);
}

void links_stop(struct daemon *daemon)
{
    struct links *links = daemon->links;

    if (!links)
        return;
    daemon->links = NULL;
    list_remove(&links->observer.link);
    tcp_stop_listening(&links->tcp);
    mesh_free(links->mesh);
    uv_close((uv_handle_t *)&links->awake, on_closed);
    uv_close((uv_handle_t *)&links->after_reading, on_closed);
    uv_close((uv_handle_t *)&links->deadline, on_closed);
}

const char *links_listening(const struct daemon *daemon)
{
    return daemon->links->tcp.listening;
}

static const struct figure {
    const char *name, *metric, *help;
    size_t offset;
    bool rises;
} figures[] = {
#define GAUGE(field, help)                                                                         \
    {                                                                                              \
#field, #field, help, offsetof(struct mesh_figures, field), false                          \
    }
#define COUNTER(field, help)                                                                       \
    {                                                                                              \
#field, #field "_total", help, offsetof(struct mesh_figures, field), true                  \
    }
    GAUGE(links, "Links that are up."),
    GAUGE(strangers, "Connections to the link port that have not yet proved a peer."),
    GAUGE(keys, "Keys by id that are held."),
    GAUGE(watchers, "Clients that watch a rotating key."),
    GAUGE(watchers_expired, "Watchers whose key ran out, or that got none within link-timeout."),
    COUNTER(links_made, "Links that came up."),
    COUNTER(links_failed, "Attempts at a link that failed."),
    COUNTER(strangers_dropped, "Connections to the link port that never proved a peer."),
    COUNTER(renewals, "Times that a link changed to a new secret."),
    COUNTER(keys_made, "Keys by id made for local clients."),
    COUNTER(keys_taken, "Keys by id accepted from peers."),
    COUNTER(epochs, "Rotating keys activated."),
};

static uint64_t value_of(const struct mesh_figures *values, const struct figure *figure)
{
    return *(const uint64_t *)((const char *)values + figure->offset);
}

void links_counters(const struct daemon *daemon,
                    void (*visit)(void *context, const char *name, uint64_t value), void *context)
{
    struct mesh_figures values = mesh_figures(daemon->links->mesh);

    _Static_assert(COUNT_OF(figures) <= LINKS_MAX_COUNTERS, "status has room for each");
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        visit(context, figures[i].name, value_of(&values, &figures[i]));
}

void links_write_metrics(const struct daemon *daemon, FILE *out)
{
    struct mesh_figures values = mesh_figures(daemon->links->mesh);
    struct mesh_ages ages = mesh_ages(daemon->links->mesh);

    for (const struct figure *figure = figures; figure < figures + COUNT_OF(figures); figure++) {
        if (figure->rises)
            metrics_write_counter(out, figure->metric, figure->help, value_of(&values, figure));
        else
            metrics_write_gauge(out, figure->metric, figure->help,
                                (double)value_of(&values, figure));
    }
    metrics_write_gauge(out, "link_secret_age_seconds", "The age of the oldest link secret.",
                        (double)ages.link_secret / 1000);
    metrics_write_gauge(out, "watch_key_age_seconds", "The age of the oldest rotating key.",
                        (double)ages.watch_key / 1000);
}
