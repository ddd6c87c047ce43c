/* The clients that --sae lists, and the hosts beside which they stand. */
#ifndef ISOKEX_CLI_ETSI014_SAES_H
#define ISOKEX_CLI_ETSI014_SAES_H

#include <stdatomic.h>

#include "cli/etsi014/terms.h"
#include "cli/io/context.h"
#include "common/name.h"

struct sae_host {
    const char *name;
    atomic_uint waiting; /* Requests that wait for this host's answer. */
};

struct sae {
    char id[SAE_ID_MAX_BYTES + 1];
    struct sae_host *host;
};

/* Once it is filled in, only `waiting` changes. */
struct sae_list {
    struct sae all[MAX_REPEATED];
    struct sae_host hosts[MAX_REPEATED];
    size_t count, host_count;
    const struct sae_host *here;
};

/* Fills a zeroed list from the command line, all but `here`. */
bool saes_read(struct cli *cli, struct sae_list *saes);

/* Sets `here` to the host of this name. Fails if no client stands beside it. */
bool saes_locate(struct cli *cli, struct sae_list *saes, const char *own_name);

const struct sae *saes_find(const struct sae_list *saes, const char *id);

#endif
