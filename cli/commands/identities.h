/* The list of this host's identities, which `status` prints too. */
#ifndef ISOKEX_CLI_COMMANDS_IDENTITIES_H
#define ISOKEX_CLI_COMMANDS_IDENTITIES_H

#include "cli/io/context.h"

/* Reports those in cli->call. Without --json, each line starts with `label`, or with the identity's
 * name if that is NULL. `default_suite` is NULL if it is not known. */
void report_identities(struct cli *cli, const char *label, const char *default_suite);

#endif
