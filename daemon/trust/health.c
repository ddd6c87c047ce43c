#include "daemon/trust/health.h"

#include <stdlib.h>
#include <time.h>

#include "common/clock.h"
#include "daemon/trust/folder.h"
#include "daemon/trust/host.h"
#include "daemon/trust/own_endorsements.h"
#include "daemon/trust/pair_cache.h"
#include "daemon/trust/peers.h"
#include "daemon/trust/reload.h"
#include "daemon/util/log.h"
#include "daemon/util/metrics.h"
#include "daemon/util/secret.h"
#include "daemon/x509/authorities.h"

#define SWAP_WARNING                                                                               \
    "some secrets cannot be locked in memory, and may reach swap; raise the memlock limit "        \
    "(ulimit -l, or LimitMEMLOCK=)"

/* Cards with one kind of trouble. */
struct card_count {
    size_t cards;
    const struct peer *example;
};

struct health {
    struct census {
        bool is_current;
        size_t added, from_roster, usable_from_roster;
        /* A foreign card is in a suite in which this host has no identity. */
        struct card_count invalid, foreign, misaddressed;
    } census;
    size_t ignored_lines;
    bool warned_of_swap;
};

struct health *health_new(void)
{
    return calloc(1, sizeof(struct health));
}

void health_forget_counts(struct host *host)
{
    host->health->census.is_current = false;
}

void health_note_ignored_lines(struct host *host, size_t count)
{
    host->health->ignored_lines = count;
}

void health_tick(struct host *host)
{
    if (!host->health->warned_of_swap && secret_usage().unlocked) {
        host->health->warned_of_swap = true;
        log_warning(SWAP_WARNING);
    }
}

static void count_card(struct card_count *count, const struct peer *peer)
{
    if (count->cards++ == 0)
        count->example = peer;
}

/* Counts the cards anew only if they have changed. */
static const struct census *take_census(struct host *host)
{
    struct census *census = &host->health->census;
    struct error ignored;

    if (census->is_current)
        return census;
    *census = (struct census){.is_current = true};
    for (const struct peer *peer = NULL; (peer = peers_next(host, peer));) {
        bool from_roster = peer->roster.line;

        *(from_roster ? &census->from_roster : &census->added) += 1;
        if (peer->pairings.invalid)
            count_card(&census->invalid, peer);
        /* Under --check there may be no identity yet, and then no suite is foreign. */
        else if (identities_count(host) && !identities_in_suite(host, peer->card->suite, 0))
            count_card(&census->foreign, peer);
        else
            census->usable_from_roster += from_roster;
        if (!from_roster && !card_address_admit(peer->address, &ignored))
            count_card(&census->misaddressed, peer);
    }
    return census;
}

static void add_count(struct finding_list *warnings, const struct card_count *count, bool for_owner,
                      const char *trouble, const char *cure)
{
    if (count->example && for_owner)
        findings_add(warnings, "%s %zu cards, such as that of \"%s\"; %s", trouble, count->cards,
                     count->example->card->name, cure);
    else if (count->cards)
        findings_add(warnings, "%s %zu cards; see the daemon's log", trouble, count->cards);
}

/* The warnings that --check, a start and a reload write to the log as well. */
static void review_setup(struct host *host, bool for_owner, struct finding_list *warnings)
{
    const struct census *census = take_census(host);
    const struct config *config = host->config;
    const struct peer *foreigner = census->foreign.example;
    struct error cure = {0};

    if (config->roster && !census->usable_from_roster)
        findings_add(warnings, "the roster%s%s %s; any peer that it listed before is revoked",
                     for_owner ? " " : "", for_owner ? config->roster : "",
                     census->from_roster ? "has no card that this host can use"
                                         : "is empty: it lists no peer at all");
    if (!config->allow_unlisted_services && !config->service_count)
        findings_add(warnings, "allow-unlisted-services is off and no service has a section, so "
                               "nobody gets a key; add a [service NAME] section");
    if (foreigner)
        error_set(&cure, 0, "to use it, run: isokex identity create --suite %s",
                  suite_name(foreigner->card->suite).text);
    add_count(warnings, &census->foreign, for_owner, "this host has no identity in the suite of",
              cure.text);
    add_count(warnings, &census->misaddressed, for_owner,
              "an address that cannot be dialled is stored with",
              "correct it with: isokex peer add CARD --address HOST:PORT");
}

void health_log_warnings(struct host *host)
{
    struct finding_list warnings = {0};

    review_setup(host, true, &warnings);
    for (size_t i = 0; i < warnings.count; i++)
        log_warning("%s", warnings.sentences[i].text);
}

static void add_failure(struct finding_list *list, const char *what, const struct error *cause,
                        bool for_owner)
{
    findings_add(list, "%s%s%s", what, for_owner ? ": " : "; see the daemon's log",
                 for_owner ? cause->text : "");
}

static void report_folder(struct host *host, bool for_owner, struct findings *findings)
{
    enum folder_condition condition = folder_inspect(host);
    /* A read-only folder is harmless if all peers come from the roster: revoking takes no write. */
    bool harmless = condition == FOLDER_READ_ONLY && host->config->roster &&
                    !take_census(host)->added && !folder_failure(host);

    if (condition != FOLDER_SOUND)
        findings_add(harmless ? &findings->warnings : &findings->problems,
                     "the state folder%s%s %s", for_owner ? " " : "",
                     for_owner ? host->state.path : "", folder_describe(condition));
    else if (folder_failure(host))
        add_failure(&findings->problems, "the state folder cannot be written", folder_failure(host),
                    for_owner);
    else if (pair_cache_failure(host))
        add_failure(&findings->warnings,
                    "the cache of secrets shared with peers cannot be written, so the next start "
                    "will be slower",
                    pair_cache_failure(host), for_owner);
}

/* A bad reload or a bad roster line is only a warning: it would strike a whole fleet at once, and
 * take hosts that still work out of service. */
void health_report(struct host *host, const struct credentials *asker, struct findings *findings)
{
    struct finding_list *warnings = &findings->warnings;

    if (pairings_are_starting(host))
        findings_add(&findings->problems,
                     "the secrets shared with some peers are still being computed");
    report_folder(host, asker->is_owner, findings);
    authorities_report(host->authorities, clock_unix_seconds(), asker->is_owner, findings);
    own_endorsements_report(host, findings);
    if (reload_failure(host))
        add_failure(warnings, "the last reload failed, so the old config and roster still hold",
                    reload_failure(host), asker->is_owner);
    review_setup(host, asker->is_owner, warnings);
    add_count(warnings, &take_census(host)->invalid, asker->is_owner, "an invalid key is in",
              "replace it with what `isokex id` prints on that host");
    if (host->health->ignored_lines)
        findings_add(warnings,
                     "%zu lines of the roster are ignored, wholly or in part; see the daemon's log",
                     host->health->ignored_lines);
    if (secret_usage().unlocked)
        findings_add(warnings, SWAP_WARNING);
}

static void write_identity_metrics(const struct host *host, FILE *out)
{
    uint64_t now = clock_unix_seconds(), oldest = now, expiry = NEVER;

    for (size_t i = 0; i < identities_count(host); i++) {
        const struct identity *identity = identities_at(host, i);

        oldest = earlier(oldest, own_identity_of(identity)->created);
        if (own_endorsement_expiry(host, identity))
            expiry = earlier(expiry, own_endorsement_expiry(host, identity));
    }
    metrics_write_gauge(out, "identities", "This host's identities.",
                        (double)identities_count(host));
    metrics_write_gauge(out, "endorsement_expiry_timestamp_seconds",
                        "When the first of this host's endorsements expires; 0 if it has none.",
                        expiry == NEVER ? 0 : (double)expiry);
    metrics_write_gauge(out, "identity_age_seconds", "The age of the oldest identity.",
                        (double)(now - oldest));
}

void health_write_metrics(struct host *host, FILE *out)
{
    struct secret_usage usage = secret_usage();

    write_identity_metrics(host, out);
    metrics_write_gauge(out, "peers", "Peers, by name.", (double)peers_count(host));
    metrics_write_gauge(out, "peers_pending", "Cards whose shared secret is being computed.",
                        (double)pairings_pending(host));
    metrics_write_gauge(out, "peers_invalid", "Cards whose keys failed validation.",
                        (double)take_census(host)->invalid.cards);
    metrics_write_counter(out, "reloads_total", "Reloads, good and bad.", reloads_count(host));
    metrics_write_gauge(out, "reload_failed", "1 if the last reload failed.",
                        reload_failure(host) != NULL);
    metrics_write_gauge(out, "state_writable", "1 if the state folder can take a change.",
                        folder_inspect(host) == FOLDER_SOUND && !folder_failure(host));
    metrics_write_gauge(out, "memory_locked", "1 if every secret is locked in memory.",
                        usage.unlocked == 0);
    metrics_write_gauge(out, "secret_memory_bytes", "Secrets held.", (double)usage.allocated);
    metrics_write_counter(out, "log_lines_dropped_total", "Lines dropped by log-rate, or unread.",
                          log_dropped_total());
}
