#include "daemon/api/status.h"

#include <stdlib.h>

#include "crypto/suite/provider.h"
#include "daemon/exchange/exchange.h"
#include "daemon/link/service.h"
#include "daemon/pool/pool.h"
#include "daemon/server/server.h"
#include "daemon/trust/host.h"
#include "daemon/util/clock.h"
#include "daemon/util/log.h"
#include "proto/frame.h"

#define MAX_FIGURES 24

/* One number, for both `status` and `metrics`. */
struct figure {
    const char *name;
    const char *metric; /* A counter's ends in "_total". NULL if it has a family with labels. */
    const char *help;
    uint64_t value;
};

struct figures {
    struct figure list[MAX_FIGURES]; /* Up to the first without a name. */
};

static struct figures gather_figures(const struct daemon *daemon)
{
    const struct metrics *metrics = &daemon->metrics;
    struct pool_load pool = pool_load(daemon->pool);
    struct exchange_load exchanges = exchanges_load(daemon->exchanges);

    return (struct figures){{
        {"peers", NULL, NULL, peers_count(daemon->host)},
        {"connections", "connections", "Local clients.", daemon->server->connection_count},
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
        {"batches", "batches_total", "Batches of like jobs run in lanes.", metrics->batches},
        {"batched_jobs", "batched_jobs_total", "Jobs that ran in a batch.", metrics->batched_jobs},
        {"csidh_actions_ahead", "csidh_actions_ahead_total",
         "Group actions for the stock and for pair secrets.", metrics->csidh_actions_ahead},
        {"stock", "stock_keys", "One-time keys that are ready.", exchanges.stocked_keys},
        {"stock_hits", "stock_hits_total", "One-time keys taken from the stock.",
         metrics->stock_hits},
        {"stock_misses", "stock_misses_total", "One-time keys made on demand.",
         metrics->stock_misses},
        {"log_lines_lost", "log_lines_lost_total", "Lines that the log's reader did not take.",
         log_losses().total},
    }};
}

static uint64_t uptime_ms(const struct daemon *daemon)
{
    return clock_now_ms() - daemon->metrics.started_ms;
}

void handle_hello(struct daemon *daemon, struct request *request, const Isokex__Request *message)
{
    Isokex__HelloReply hello = ISOKEX__HELLO_REPLY__INIT;

    (void)message; /* Every client speaks version 1, which is all that we do. */
    hello.version = PROTO_VERSION;
    hello.daemon_version = ISOKEX_BUILD_VERSION;
    hello.max_frame = daemon->config->max_frame;
    hello.max_context = daemon->config->max_context;
    hello.max_in_flight = daemon->config->max_requests;
    hello.watches_are_extra = true;
    REQUEST_REPLY(request, HELLO, hello, &hello);
}

void handle_noop(struct daemon *daemon, struct request *request, const Isokex__Request *message)
{
    (void)daemon;
    (void)message;
    request_done(request);
}

struct counters {
    size_t count;
    Isokex__Counter messages[MAX_FIGURES + LINKS_MAX_COUNTERS];
    Isokex__Counter *pointers[MAX_FIGURES + LINKS_MAX_COUNTERS];
};

static void add_counter(void *context, const char *name, uint64_t value)
{
    struct counters *counters = context;
    Isokex__Counter *counter = &counters->messages[counters->count];

    isokex__counter__init(counter);
    counter->name = (char *)name;
    counter->value = value;
    counters->pointers[counters->count++] = counter;
}

void handle_status(struct daemon *daemon, struct request *request, const Isokex__Request *message)
{
    Isokex__Status status = ISOKEX__STATUS__INIT;
    struct figures figures = gather_figures(daemon);
    struct identity_messages identities;
    struct counters counters = {0};

    (void)message;
    identities_describe(&identities, daemon->host);
    for (size_t i = 0; i < MAX_FIGURES && figures.list[i].name; i++)
        add_counter(&counters, figures.list[i].name, figures.list[i].value);
    links_counters(daemon, add_counter, &counters);

    status.version = ISOKEX_BUILD_VERSION;
    status.name = (char *)host_name(daemon->host);
    status.backend = (char *)daemon->backend->name;
    status.workers = daemon->config->workers;
    status.uptime_ms = uptime_ms(daemon);
    status.n_identities = identities.count;
    status.identities = identities.pointers;
    status.listen = (char *)links_listening(daemon);
    status.csidh_actions = daemon->metrics.csidh_actions;
    status.n_counters = counters.count;
    status.counters = counters.pointers;
    REQUEST_REPLY(request, STATUS, status, &status);
}

static size_t list_sentences(char *texts[MAX_FINDINGS], struct finding_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        texts[i] = list->sentences[i].text;
    return list->count;
}

static void report_own_health(const struct server *server, struct findings *findings)
{
    if (server->listener->trouble.text[0])
        findings_add(&findings->problems,
                     "the socket was removed and cannot be restored; see the daemon's log");
    if (log_losses().unreported)
        findings_add(&findings->warnings, "lines of the log are being lost; check what reads the "
                                          "daemon's stderr, or the disk that it goes to");
}

void handle_health(struct daemon *daemon, struct request *request, const Isokex__Request *message)
{
    Isokex__Health health = ISOKEX__HEALTH__INIT;
    struct findings findings = {0};
    char *problems[MAX_FINDINGS], *warnings[MAX_FINDINGS];

    (void)message;
    report_own_health(daemon->server, &findings);
    host_report_health(daemon->host, request_caller(request), &findings);
    links_report_health(daemon, request_caller(request), &findings);
    health.n_problems = list_sentences(problems, &findings.problems);
    health.problems = problems;
    health.n_warnings = list_sentences(warnings, &findings.warnings);
    health.warnings = warnings;
    health.healthy = health.n_problems == 0;
    REQUEST_REPLY(request, HEALTH, health, &health);
}

static void write_metrics(FILE *out, const struct daemon *daemon)
{
    struct figures figures = gather_figures(daemon);

    fprintf(out,
            "# HELP isokex_build_info The version, the back end and the source of ML-KEM.\n"
            "# TYPE isokex_build_info gauge\n"
            "isokex_build_info{version=\"%s\",backend=\"%s\",mlkem=\"%s\"} 1\n",
            ISOKEX_BUILD_VERSION, daemon->backend->name, provider_name());
    metrics_write_gauge(out, "uptime_seconds", "Since the start.", (double)uptime_ms(daemon) / 1e3);
    metrics_write_gauge(out, "workers", "Threads in the pool.", daemon->config->workers);
    metrics_write_gauge(out, "queued_seconds", "How long the queued jobs will take.",
                        (double)pool_load(daemon->pool).queued_ms / 1e3);
    metrics_write_counter(out, "csidh_actions_total", "Group actions run for requests.",
                          daemon->metrics.csidh_actions);
    for (size_t i = 0; i < MAX_FIGURES && figures.list[i].name; i++) {
        const struct figure *figure = &figures.list[i];

        if (figure->metric && strstr(figure->metric, "_total"))
            metrics_write_counter(out, figure->metric, figure->help, figure->value);
        else if (figure->metric)
            metrics_write_gauge(out, figure->metric, figure->help, (double)figure->value);
    }
    metrics_write(out, &daemon->metrics);
    host_write_metrics(daemon->host, out);
    links_write_metrics(daemon, out);
}

void handle_metrics(struct daemon *daemon, struct request *request, const Isokex__Request *message)
{
    Isokex__Metrics metrics = ISOKEX__METRICS__INIT;
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    bool ok = false;
    struct error error;

    (void)message;
    if (out) {
        write_metrics(out, daemon);
        ok = !ferror(out);
        ok = fclose(out) == 0 && ok && text;
    }
    if (ok) {
        metrics.text = text;
        REQUEST_REPLY(request, METRICS, metrics, &metrics);
    } else {
        error_no_memory(&error);
        request_refuse(request, &error);
    }
    free(text);
}
