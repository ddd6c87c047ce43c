/* metrics. The command serves them over HTTP, so that the daemon, which holds the keys, parses
 * none. */
#include <signal.h>

#include "cli/commands/commands.h"
#include "cli/io/metrics_server.h"
#include "cli/io/report.h"
#include "cli/io/tcp.h"

#define SCRAPE_TIMEOUT_MS 5000

/* Runs on the server's one thread, which alone uses the client. */
static char *ask_daemon(void *client)
{
    isokex_call *call = isokex_metrics(client);
    char *text = isokex_wait(call) == ISOKEX_OK ? strdup(isokex_result_text(call, 0)) : NULL;
    isokex_free(call);
    return text;
}

static bool serve_metrics(struct cli *cli)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGINT);
    sigaddset(&stop, SIGTERM);
    sigprocmask(SIG_BLOCK, &stop, NULL);

    struct metrics_server server = {ask_daemon, cli->client, .excuse = "isokexd does not answer\n"};
    if (!cli->args.text[OPT_TIMEOUT])
        isokex_set_timeout(cli->client, SCRAPE_TIMEOUT_MS);
    if (!metrics_server_start(cli, &server, cli->args.text[OPT_LISTEN]))
        return false;
    tcp_announce(server.listener);
    int received;
    sigwait(&stop, &received);
    metrics_server_stop(&server);
    return true;
}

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
