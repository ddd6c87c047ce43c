#include "cli/io/context.h"

#include "cli/io/report.h"

uint32_t cli_timeout_ms(const struct cli *cli)
{
    const uint64_t *number = cli->args.number;
    return (uint32_t)(number[OPT_TIMEOUT] ? number[OPT_TIMEOUT] : number[OPT_WAIT] + 120000);
}

isokex *cli_open(const struct cli *cli, const char *socket_path)
{
    isokex *client = isokex_open(socket_path);
    isokex_set_patience(client, (uint32_t)cli->args.number[OPT_WAIT]);
    isokex_set_timeout(client, cli_timeout_ms(cli));
    return client;
}

struct isokex_options cli_options(const struct cli *cli)
{
    const struct arguments *args = &cli->args;
    struct isokex_options options = isokex_defaults();
    options.service = args->text[OPT_SERVICE];
    options.context = args->text[OPT_CONTEXT];
    options.context_size = options.context ? strlen(options.context) : 0;
    options.label = args->text[OPT_LABEL];
    options.ttl_ms = args->number[OPT_TTL];
    options.every_ms = args->number[OPT_EVERY];
    options.flow = (uint32_t)args->number[OPT_FLOW];
    options.length = (uint32_t)args->number[OPT_LENGTH];
    options.timeout_ms = (uint32_t)args->number[OPT_TIMEOUT];
    options.flags = (args->text[OPT_FRESH] ? ISOKEX_FRESH : 0) |
                    (args->text[OPT_ALLOW_INSECURE] ? ISOKEX_ALLOW_INSECURE : 0) |
                    (args->text[OPT_SECOND_CARD] ? ISOKEX_SECOND_CARD : 0) |
                    (args->text[OPT_ONCE] ? ISOKEX_ONCE : 0) |
                    (args->text[OPT_ENDORSED] ? ISOKEX_ENDORSED : 0);
    return options;
}

enum isokex_code cli_try(struct cli *cli, isokex_call *call)
{
    if (call != cli->call)
        isokex_free(cli->call);
    cli->call = call;
    return isokex_wait(call);
}

bool cli_await(struct cli *cli, isokex_call *call)
{
    return cli_try(cli, call) == ISOKEX_OK || fail_call(cli, call);
}
