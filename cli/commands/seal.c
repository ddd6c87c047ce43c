#include "cli/commands/commands.h"
#include "cli/io/report.h"

bool run_seal(struct cli *cli)
{
    return fail(cli, "not built yet");
}

bool run_open(struct cli *cli)
{
    return fail(cli, "not built yet");
}
