#include "daemon/trust/audit.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>

#include "daemon/trust/host.h"
#include "daemon/util/log.h"
#include "daemon/util/tally.h"

/* Bounds the memory of a client that makes up service names. */
#define MAX_DISTINCT_LINES 4096

/* A peer can make up service names too, and each may be granted. Past this many different lines,
 * such grants are subject to log-rate. */
#define MAX_UNLIMITED_PEER_LINES 256

struct audit {
    struct tally counts; /* Of each line since the last flush, by its struct verdict. */
};

/* What a line says, as the key of its count. Only the used part of `names` belongs to the key. */
struct verdict {
    const char *action, *cause;
    uid_t uid;
    bool has_uid, anonymous, insecure;
    uint8_t peer_at; /* Where in `names` the peer follows the service. 0 for no peer. */
    char names[2 * (NAME_MAX_LENGTH + 1)];
};

static void write_line(const struct verdict *verdict, const char *service, const char *peer,
                       uint64_t repeats, bool limited)
{
    char fields[128 + 2 * sizeof(struct quotation)], *end = fields;

    *end = '\0';
    if (verdict->has_uid)
        end += snprintf(end, 16, " uid=%u", verdict->uid);
    if (*service)
        end = stpcpy(stpcpy(end, " service="), QUOTE(service));
    if (peer)
        end = stpcpy(stpcpy(end, " peer="), QUOTE(peer));
    if (verdict->anonymous)
        end = stpcpy(end, " anonymous=yes");
    if (verdict->insecure)
        end = stpcpy(end, " insecure=yes");
    if (verdict->cause)
        end = stpcpy(stpcpy(end, " cause="), verdict->cause);
    if (repeats)
        snprintf(end, 32, " repeats=%" PRIu64, repeats);

    /* Anybody can cause denials, so they are subject to log-rate. */
    if (verdict->cause)
        log_at(LOG_LEVEL_AUDIT, "deny action=%s%s", verdict->action, fields);
    else if (limited)
        log_at(LOG_LEVEL_AUDIT, "grant action=%s%s", verdict->action, fields);
    else
        log_write(NULL, LOG_LEVEL_AUDIT, "grant action=%s%s", verdict->action, fields);
}

/* NULL if the line goes uncounted: for a name too long to be valid, or for want of room. */
static struct tally_entry *find_count(struct tally *counts, struct verdict *verdict,
                                      const char *service, const char *peer, bool may_add)
{
    char *end = memccpy(verdict->names, service, '\0', NAME_MAX_LENGTH + 1);

    if (end && peer) {
        verdict->peer_at = (uint8_t)(end - verdict->names);
        end = memccpy(end, peer, '\0', NAME_MAX_LENGTH + 1);
    }
    if (!end)
        return NULL;
    size_t size = (size_t)(end - (char *)verdict);
    return may_add && counts->table.count < MAX_DISTINCT_LINES ? tally_get(counts, verdict, size)
                                                               : tally_find(counts, verdict, size);
}

void audit_access(struct host *host, const struct access *access, const char *cause)
{
    if (!cause && !host->config->audit_grants)
        return;

    const char *service = access->service ? access->service : "";
    struct verdict verdict = {
        .action = access->action,
        .cause = cause,
        .uid = access->caller ? access->caller->uid : 0,
        .has_uid = access->caller != NULL,
        .anonymous = access->anonymous,
        .insecure = access->insecure,
    };
    bool limited = host->audit->counts.table.count >= MAX_UNLIMITED_PEER_LINES && !access->caller &&
                   !config_service(host->config, service);
    struct tally_entry *entry =
        find_count(&host->audit->counts, &verdict, service, access->peer, !limited);

    if (!entry || entry->count == 0)
        write_line(&verdict, service, access->peer, 0, limited);
    if (entry)
        entry->count += access_count(access);
    else if (access_count(access) > 1)
        write_line(&verdict, service, access->peer, access_count(access) - 1, limited);
}

void audit_flush(struct audit *audit)
{
    list_for_each_entry(const struct tally_entry, entry, &audit->counts.entries, link) {
        struct verdict verdict;

        memcpy(&verdict, entry->key, entry->size);
        if (entry->count > 1)
            write_line(&verdict, verdict.names,
                       verdict.peer_at ? verdict.names + verdict.peer_at : NULL, entry->count - 1,
                       false);
    }
    tally_clear(&audit->counts);
}

void audit_change(const uid_t *uid, const char *action, const struct card *card)
{
    char hex[2 * FINGERPRINT_BYTES + 1], who[16] = "";

    if (uid)
        snprintf(who, sizeof who, " uid=%u", *uid);
    sodium_bin2hex(hex, sizeof hex, card->fingerprint, FINGERPRINT_BYTES);
    log_write(NULL, LOG_LEVEL_AUDIT, "change action=%s%s name=\"%s\" suite=%s fingerprint=%s",
              action, who, card->name, suite_name(card->suite).text, hex);
}

struct audit *audit_new(void)
{
    return calloc(1, sizeof(struct audit));
}

void audit_free(struct audit *audit)
{
    if (audit)
        audit_flush(audit);
    free(audit);
}
