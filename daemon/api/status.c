/* What anyone may ask about the daemon. */
#include <stdlib.h>

#include "crypto/suite/mlkem_cache.h"
#include "daemon/api/handlers.h"
#include "daemon/api/identities.h"
#include "daemon/api/watches.h"
#include "daemon/exchange/exchange.h"
#include "daemon/link/service.h"
#include "daemon/pool/pool.h"
#include "daemon/server/server.h"
#include "daemon/trust/endorsed.h"
#include "daemon/trust/health.h"
#include "daemon/trust/peers.h"
#include "daemon/util/log.h"
#include "proto/frame.h"

#define MAX_FIGURES 48

/* One number, for both `status` and `metrics`. */
struct figure {
    const char *name;   /* In `status`. */
    const char *metric; /* A counter's ends in "_total". NULL if `metrics` has no such line. */
    const char *help;
    uint64_t value;
};

struct figures {
    struct figure list[MAX_FIGURES]; /* Up to the first without a name. */
};

static struct figures gather_figures(const struct api *api)
{
    const struct metrics *metrics = api->metrics;
    struct pool_load pool = pool_load(api->host->pool);
    struct exchange_load exchanges = exchanges_load(api->exchanges);
    struct mesh_figures links = mesh_figures(links_mesh(api->links));
    struct mlkem_cache_figures kept = mlkem_cache_figures();

    return (struct figures){{
        {"peers", NULL, NULL, peers_count(api->host)},
        {"endorsed_peers", "endorsed_peers", "Endorsed cards in the cache.",
         endorsed_count(api->host)},
        {"endorsed_evictions", "endorsed_evictions_total",
         "Idle endorsed cards that were forgotten to make room.", endorsed_evictions(api->host)},
        {"connections", "connections", "Local clients.", api->server->connection_count},
        {"connections_refused", "connections_refused_total", "Local clients that were turned away.",
         metrics->connections_refused},
        {"requests", "requests_total", "Requests from local clients.", metrics->requests},
        {"busy", "requests_busy_total", "Requests refused as busy.", metrics->busy},
        {"denied", "requests_denied_total", "Requests refused by policy.", metrics->denials},
        {"handshakes", NULL, NULL, metrics_handshakes(metrics, OUTCOME_ESTABLISHED)},
        {"handshakes_failed", NULL, NULL, metrics_handshakes(metrics, OUTCOME_FAILED)},
        {"handshakes_timed_out", NULL, NULL, metrics_handshakes(metrics, OUTCOME_TIMED_OUT)},
        {"handshakes_open", "handshakes_open", "Handshakes in progress.", exchanges.open},
        {"workers_busy", "workers_busy", "Workers that are running a job.", pool.busy_workers},
        {"queued_jobs", "queued_jobs", "Jobs that wait for a worker.", pool.queued_jobs},
        {"queued_ms", NULL, NULL, pool.queued_ms},
        {"cpu_us", NULL, NULL, clock_ns(CLOCK_PROCESS_CPUTIME_ID) / 1000},
        {"batches", "batches_total", "Batches of like jobs that one worker ran together.",
         metrics->batches},
        {"batched_jobs", "batched_jobs_total", "Jobs that ran in a batch.", metrics->batched_jobs},
        {"csidh_actions_ahead", "csidh_actions_ahead_total",
         "Group actions done ahead for handshakes, and for secrets shared with peers.",
         metrics->csidh_actions_ahead},
        {"stock", "stock_keys", "One-time keys that are ready.", exchanges.stocked_keys},
        {"stock_hits", "stock_hits_total", "One-time keys that were ready when needed.",
         metrics->stock_hits},
        {"stock_misses", "stock_misses_total", "One-time keys made on demand.",
         metrics->stock_misses},
        {"stock_encapsulations", "stock_encapsulations",
         "Encapsulations to recent peers that are ready.", exchanges.stocked_encapsulations},
        {"stock_encapsulation_hits", "stock_encapsulation_hits_total",
         "Encapsulations that were ready when needed.", metrics->stock_encapsulation_hits},
        {"mlkem_keys", "mlkem_keys", "ML-KEM public keys that are kept expanded.", kept.keys},
        {"mlkem_key_hits", "mlkem_key_hits_total", "Static ML-KEM keys that were found expanded.",
         kept.hits},
        {"mlkem_key_misses", "mlkem_key_misses_total", "Static ML-KEM keys expanded on demand.",
         kept.misses},
        {"log_lines_lost", "log_lines_lost_total", "Lines that the log's reader did not take.",
         log_losses().total},
        {"links", "links", "Links that are up.", links.links},
        {"strangers", "strangers", "Connections to the link port that are not authenticated yet.",
         links.strangers},
        {"keys", "keys", "Keys by id that are held.", links.keys},
        {"watchers", "watchers", "Clients that watch a rotating key.", links.watchers},
        {"watchers_expired", "watchers_expired",
         "Watchers whose key ran out, or that got none within link-timeout.",
         links.watchers_expired},
        {"links_made", "links_made_total", "Links that came up.", links.links_made},
        {"links_failed", "links_failed_total", "Attempts at a link that failed.",
         links.links_failed},
        {"strangers_dropped", "strangers_dropped_total",
         "Connections to the link port that ended unauthenticated.", links.strangers_dropped},
        {"renewals", "renewals_total", "Times that a link changed to a new secret.",
         links.renewals},
        {"keys_made", "keys_made_total", "Keys by id made for local clients.", links.keys_made},
        {"keys_taken", "keys_taken_total", "Keys by id accepted from peers.", links.keys_taken},
        {"epochs", "epochs_total", "Rotating keys activated.", links.epochs},
    }};
}

static uint64_t uptime_ms(const struct api *api)
{
    return clock_now_ms() - api->metrics->started_ms;
}

/* The client's version needs no look: every client speaks version 1, the only one there is. */
bool handle_hello(const struct incoming *in)
{
    const struct config *config = in->api->host->config;
    Isokex__HelloReply *hello =
        MESSAGE(HelloReply, hello_reply, .version = PROTO_VERSION,
                .daemon_version = ISOKEX_BUILD_VERSION, .max_frame = config->max_frame,
                .max_context = config->max_context, .max_in_flight = config->max_requests,
                .watches_are_extra = true, .max_batch = MAX_BATCH_KEYS);
    return request_reply(in->request, RESPONSE(HELLO, hello, hello));
}

bool handle_noop(const struct incoming *in)
{
    return request_done(in->request);
}

bool handle_status(const struct incoming *in)
{
    const struct api *api = in->api;
    Isokex__Status status = ISOKEX__STATUS__INIT;
    struct figures figures = gather_figures(api);
    struct identity_messages identities;
    Isokex__Counter counters[MAX_FIGURES], *pointers[MAX_FIGURES];

    identities_describe(&identities, api->host);
    for (size_t i = 0; i < MAX_FIGURES && figures.list[i].name; i++) {
        counters[i] = *MESSAGE(Counter, counter, .name = (char *)figures.list[i].name,
                               .value = figures.list[i].value);
        pointers[status.n_counters++] = &counters[i];
    }

    status.version = ISOKEX_BUILD_VERSION;
    status.name = api->host->name;
    status.backend = (char *)pool_backend(api->host->pool)->name;
    status.workers = api->host->config->workers;
    status.uptime_ms = uptime_ms(api);
    status.n_identities = identities.count;
    status.identities = identities.pointers;
    status.listen = (char *)links_listening(api->links);
    status.csidh_actions = api->metrics->csidh_actions;
    status.counters = pointers;
    return request_reply(in->request, RESPONSE(STATUS, status, &status));
}

static size_t list_sentences(char *texts[MAX_FINDINGS], struct finding_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        texts[i] = list->sentences[i].text;
    return list->count;
}

static void report_own_health(const struct server *server, struct findings *findings)
{
    if (server->socket_file->trouble.text[0])
        findings_add(&findings->problems,
                     "the socket was removed and cannot be restored; see the daemon's log");
    if (log_losses().unreported)
        findings_add(&findings->warnings, "lines of the log are being lost; check what reads the "
                                          "daemon's stderr, or the disk that it goes to");
}

bool handle_health(const struct incoming *in)
{
    struct findings findings = {0};
    char *problems[MAX_FINDINGS], *warnings[MAX_FINDINGS];

    report_own_health(in->api->server, &findings);
    health_report(in->api->host, in->caller, &findings);
    links_report_health(in->api->links, &findings);
    watches_report_health(in->api->watches, in->caller, &findings);
    Isokex__Health *health =
        MESSAGE(Health, health, .healthy = findings.problems.count == 0,
                .n_problems = list_sentences(problems, &findings.problems), .problems = problems,
                .n_warnings = list_sentences(warnings, &findings.warnings), .warnings = warnings);
    return request_reply(in->request, RESPONSE(HEALTH, health, health));
}

static void write_metrics(FILE *out, const struct api *api)
{
    struct figures figures = gather_figures(api);
    struct mesh_figures links = mesh_figures(links_mesh(api->links));

    fprintf(out,
            "# HELP isokex_build_info The version, the back end and the source of ML-KEM.\n"
            "# TYPE isokex_build_info gauge\n"
            "isokex_build_info{version=\"%s\",backend=\"%s\",mlkem=\"built-in\"} 1\n",
            ISOKEX_BUILD_VERSION, pool_backend(api->host->pool)->name);
    metrics_write_gauge(out, "uptime_seconds", "Since the start.", (double)uptime_ms(api) / 1e3);
    metrics_write_gauge(out, "workers", "Threads in the pool.", api->host->config->workers);
    metrics_write_gauge(out, "queued_seconds", "How long the queued jobs will take.",
                        (double)pool_load(api->host->pool).queued_ms / 1e3);
    metrics_write_counter(out, "csidh_actions_total", "Group actions run for requests.",
                          api->metrics->csidh_actions);
    for (size_t i = 0; i < MAX_FIGURES && figures.list[i].name; i++) {
        const struct figure *figure = &figures.list[i];

        if (figure->metric && strstr(figure->metric, "_total"))
            metrics_write_counter(out, figure->metric, figure->help, figure->value);
        else if (figure->metric)
            metrics_write_gauge(out, figure->metric, figure->help, (double)figure->value);
    }
    metrics_write(out, api->metrics);
    health_write_metrics(api->host, out);
    metrics_write_gauge(out, "link_secret_age_seconds", "The age of the oldest link secret.",
                        (double)links.link_secret_age / 1e3);
    metrics_write_gauge(out, "watch_key_age_seconds", "The age of the oldest rotating key.",
                        (double)links.watch_key_age / 1e3);
}

bool handle_metrics(const struct incoming *in)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    if (!out)
        return error_no_memory(in->error);
    write_metrics(out, in->api);
    bool ok = !ferror(out);
    ok = fclose(out) == 0 && ok && text;
    if (ok)
        request_reply(in->request,
                      RESPONSE(METRICS, metrics, MESSAGE(Metrics, metrics, .text = text)));
    free(text);
    return ok || error_no_memory(in->error);
}
