#include "cli/etsi014/saes.h"

#include "cli/io/report.h"
#include "common/escape.h"

const struct sae *saes_find(const struct sae_list *saes, const char *id)
{
    for (size_t i = 0; i < saes->count; i++)
        if (strcmp(saes->all[i].id, id) == 0)
            return &saes->all[i];
    return NULL;
}

static struct sae_host *find_host(struct sae_list *saes, const char *name)
{
    for (size_t i = 0; i < saes->host_count; i++)
        if (strcmp(saes->hosts[i].name, name) == 0)
            return &saes->hosts[i];
    return NULL;
}

static bool add(struct cli *cli, struct sae_list *saes, const char *text)
{
    const char *equals = strrchr(text, '='); /* An ID may hold one, and a host's name cannot. */
    struct sae sae = {0};

    if (!equals || !sae_id_is_valid(text, (size_t)(equals - text)))
        return fail_usage(cli, "--sae takes ID=HOST, with an ID of 1 to %d bytes of text, not %s",
                          SAE_ID_MAX_BYTES, QUOTE(text));
    if (!name_is_valid(equals + 1, strlen(equals + 1)))
        return fail_usage(cli, "the HOST of --sae %s must be a name as on a card, with no port",
                          QUOTE(text));
    memcpy(sae.id, text, (size_t)(equals - text));
    if (saes_find(saes, sae.id))
        return fail_usage(cli, "--sae lists %s twice; a client stands beside one host",
                          QUOTE(sae.id));
    sae.host = find_host(saes, equals + 1);
    if (!sae.host) {
        sae.host = &saes->hosts[saes->host_count++];
        sae.host->name = equals + 1;
    }
    saes->all[saes->count++] = sae;
    return true;
}

bool saes_read(struct cli *cli, struct sae_list *saes)
{
    for (size_t i = 0; i < cli->args.repeated_count; i++)
        if (!add(cli, saes, cli->args.repeated[i]))
            return false;
    return true;
}

bool saes_locate(struct cli *cli, struct sae_list *saes, const char *own_name)
{
    saes->here = find_host(saes, own_name);
    return saes->here ||
           fail(cli, "no client stands beside this host; add --sae ID=%s for each that does",
                own_name);
}
