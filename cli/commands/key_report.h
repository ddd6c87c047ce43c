/* The parts of a report on a key that several commands share. */
#ifndef ISOKEX_CLI_COMMANDS_KEY_REPORT_H
#define ISOKEX_CLI_COMMANDS_KEY_REPORT_H

#include "cli/io/context.h"

/* Writes the secret to --out, if that was given. */
bool save_secret(struct cli *cli, struct isokex_bytes secret);

/* Prints the secret in --format. It is left out if the report goes to stderr, and if it went to
 * --out and the report is not JSON. */
void report_secret(struct cli *cli, const char *name, struct isokex_bytes secret);

/* The suite, flow, security properties and expiry of a key. */
void report_key_properties(struct cli *cli, const struct isokex_key *key);

/* Saves the key of cli->call to --out, and reports it. */
bool deliver_key(struct cli *cli);

/* Saves the keys of the call's batch to --out, and reports them. That file and the plain report
 * have a row for each key: its id, its secret, its peer, made_here or made_by_peer, and any label.
 * A secret that report_secret would leave out is "-". */
bool report_batch(struct cli *cli, const isokex_call *call);

#endif
