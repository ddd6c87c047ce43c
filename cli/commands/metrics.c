/* metrics. The command serves them over HTTP, so that the daemon, which holds the keys, parses
 * none. */
#include "cli/commands/commands.h"
#include "cli/io/report.h"

#if HAVE_MICROHTTPD

#include <microhttpd.h>
#include <signal.h>

#include "cli/io/tcp.h"

#define SCRAPE_TIMEOUT_MS 5000
#define MAX_CONNECTIONS 128u
#define IDLE_SECONDS 10u

static enum MHD_Result answer(struct MHD_Connection *connection, unsigned status, const char *text)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), (char *)text, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    enum MHD_Result result = MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                                                     "text/plain; version=0.0.4; charset=utf-8");
    if (result == MHD_YES)
        result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

/* Runs on libmicrohttpd's one thread, which alone uses the client. */
static enum MHD_Result handle(void *client, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **state)
{
    (void)version, (void)upload, (void)upload_size, (void)state;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return answer(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "use GET\n");
    if (strcmp(url, "/metrics") != 0)
        return answer(connection, MHD_HTTP_NOT_FOUND, "see /metrics\n");
    isokex_call *call = isokex_metrics(client);
    enum MHD_Result result =
        isokex_wait(call) == ISOKEX_OK
            ? answer(connection, MHD_HTTP_OK, isokex_result_text(call, 0))
            : answer(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "isokexd does not answer\n");
    isokex_free(call);
    return result;
}

static bool serve_metrics(struct cli *cli)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGINT);
    sigaddset(&stop, SIGTERM);
    sigprocmask(SIG_BLOCK, &stop, NULL);

    int listener;
    if (!tcp_listen(cli, &listener, cli->args.text[OPT_LISTEN]))
        return false;
    if (!cli->args.text[OPT_TIMEOUT])
        isokex_set_timeout(cli->client, SCRAPE_TIMEOUT_MS);
    struct MHD_Daemon *server = MHD_start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD, 0, NULL, NULL, handle, cli->client, MHD_OPTION_LISTEN_SOCKET,
        listener, MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
        IDLE_SECONDS, MHD_OPTION_END);
    if (!server)
        return fail(cli, "cannot start the HTTP server");
    int received;
    sigwait(&stop, &received);
    MHD_stop_daemon(server);
    return true;
}

#else

static bool serve_metrics(struct cli *cli)
{
    return fail(cli, "this isokex was built without libmicrohttpd; rebuild it with "
                     "-Dmicrohttpd=enabled, or save `isokex metrics` for a textfile collector");
}

#endif

bool run_metrics(struct cli *cli)
{
    if (cli->args.text[OPT_LISTEN])
        return serve_metrics(cli);
    if (!cli_await(cli, isokex_metrics(cli->client)))
        return false;
    report_open(cli, NULL);
    if (cli->json)
        report_text(cli, "metrics", isokex_result_text(cli->call, 0));
    else
        fputs(isokex_result_text(cli->call, 0), stdout);
    report_close(cli);
    return true;
}
