/* status, health and reload. */
#include "cli/commands/commands.h"
#include "cli/commands/identities.h"
#include "cli/io/report.h"

bool run_status(struct cli *cli)
{
    if (!cli_await(cli, isokex_status(cli->client)))
        return false;
    const struct isokex_daemon *daemon = isokex_result_daemon(cli->call);
    const struct isokex_counter *counter;
    report_open(cli, NULL);
    report_text(cli, "name", daemon->name);
    report_text(cli, "version", daemon->version);
    report_identities(cli, "identity", NULL);
    report_text(cli, "listen", daemon->listen);
    report_text(cli, "backend", daemon->backend);
    report_count(cli, "workers", daemon->workers);
    report_count(cli, "uptime_ms", daemon->uptime_ms);
    report_count(cli, "csidh_actions", daemon->csidh_actions);
    for (size_t i = 0; (counter = isokex_result_counter(cli->call, i)); i++)
        report_count(cli, counter->name, counter->value);
    report_close(cli);
    return true;
}

bool run_health(struct cli *cli)
{
    if (!cli_await(cli, isokex_health(cli->client)))
        return false;
    bool healthy = !isokex_result_text(cli->call, 0);
    const char *text;
    report_open(cli, NULL);
    if (cli->json)
        report_bool(cli, "healthy", healthy);
    else
        puts(healthy ? "healthy" : "unhealthy");
    report_open_list(cli, "problems");
    for (size_t i = 0; (text = isokex_result_text(cli->call, i)); i++)
        report_text(cli, cli->json ? NULL : "problem", text);
    report_close_list(cli);
    report_open_list(cli, "warnings");
    for (size_t i = 0; (text = isokex_result_warning(cli->call, i)); i++)
        report_text(cli, cli->json ? NULL : "warning", text);
    report_close_list(cli);
    report_close(cli);
    return healthy;
}

bool run_reload(struct cli *cli)
{
    if (!cli_await(cli, isokex_reload(cli->client)))
        return false;
    report_open(cli, NULL);
    report_bool(cli, "reloaded", true);
    report_close(cli);
    return true;
}
