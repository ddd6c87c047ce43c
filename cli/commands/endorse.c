#include "cli/commands/commands.h"
#include "cli/io/report.h"

bool run_endorse(struct cli *cli)
{
    return fail(cli, "not built yet");
}
