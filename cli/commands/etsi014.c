#include "cli/commands/commands.h"
#include "cli/io/report.h"

bool run_etsi014(struct cli *cli)
{
    return fail(cli, "not built yet");
}
