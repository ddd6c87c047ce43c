/* A line is written at once. Its repeats are counted until the next tick, and then written as one
 * line with their count, so that a key by id costs no system call. */
#include "daemon/host/internal.h"

#include <inttypes.h>
#include <sodium.h>

/* Bounds the memory of a client that makes up service names. */
#define MAX_DISTINCT_LINES 4096

static char *put_field(char *end, const char *key, const char *value)
{
    return stpcpy(stpcpy(end, key), value);
}

static void write_line(const char *line)
{
    /* Anybody can cause denials, so they alone are subject to log-rate. */
    if (line[0] == 'd')
        log_at(LOG_LEVEL_AUDIT, "deny%s", line + strlen("deny"));
    else
        log_write(NULL, LOG_LEVEL_AUDIT, "%s", line);
}

void audit_access(struct host *host, const struct access *access, const char *cause)
{
    char line[128 + 2 * sizeof(struct quotation)], *end = line;

    if (!cause && !host->config->audit_grants)
        return;
    end += snprintf(line, 48, "%s action=%.32s", cause ? "deny" : "grant", access->action);
    if (access->caller)
        end += snprintf(end, 16, " uid=%u", access->caller->uid);
    if (access->service)
        end = put_field(end, " service=", QUOTE(access->service));
    if (access->peer)
        end = put_field(end, " peer=", QUOTE(access->peer));
    if (access->anonymous)
        end = stpcpy(end, " anonymous=yes");
    if (access->insecure)
        end = stpcpy(end, " insecure=yes");
    if (cause)
        end = put_field(end, " cause=", cause);

    size_t size = (size_t)(end - line) + 1;
    struct tally_entry *entry = host->audited.table.count < MAX_DISTINCT_LINES
                                    ? tally_get(&host->audited, line, size)
                                    : tally_find(&host->audited, line, size);
    if (!entry || entry->count++ == 0)
        write_line(line);
}

void audit_flush(struct host *host)
{
    list_for_each(link, &host->audited.entries) {
        const struct tally_entry *entry = container_of(link, struct tally_entry, link);
        char line[640];

        if (entry->count > 1) {
            snprintf(line, sizeof line, "%s repeats=%" PRIu64, entry->key, entry->count - 1);
            write_line(line);
        }
    }
    tally_clear(&host->audited);
}

void audit_change(const struct credentials *caller, const char *action, const struct card *card)
{
    char hex[2 * FINGERPRINT_BYTES + 1], uid[16] = "";

    if (caller)
        snprintf(uid, sizeof uid, " uid=%u", caller->uid);
    sodium_bin2hex(hex, sizeof hex, card->fingerprint, FINGERPRINT_BYTES);
    log_write(NULL, LOG_LEVEL_AUDIT, "change action=%s%s name=\"%s\" suite=%s fingerprint=%s",
              action, uid, card->name, suite_name(card->suite).text, hex);
}
