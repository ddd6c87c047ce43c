/* The process of `isokex etsi014`: starting, renewing its certificates, and stopping. */
#ifndef ISOKEX_CLI_ETSI014_PROCESS_H
#define ISOKEX_CLI_ETSI014_PROCESS_H

#include "cli/io/context.h"

/* Serves until SIGTERM or SIGINT. With --check it only reads --sae and the certificate files. */
bool etsi_run(struct cli *cli);

#endif
