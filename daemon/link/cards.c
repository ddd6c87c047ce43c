#include "daemon/link/cards.h"

#include "common/clock.h"
#include "crypto/ake/handshake.h"
#include "daemon/exchange/exchange.h"
#include "daemon/trust/known_peers.h"
#include "daemon/trust/own_endorsements.h"

_Static_assert(MAX_IDENTITIES <= LINK_MAX_IDENTITIES, "a link can name each identity's suite");

/* ---- Which cards a handshake uses ---- */

enum card_status link_cards_status(struct host *host, const struct ake_result *secret)
{
    const struct peer *proven = known_find_fingerprint(host, secret->peer_fingerprint), *chosen;
    const struct identity *own;
    struct error unused;

    if (!proven)
        return CARDS_REMOVED;

    /* Until the newer keys have their pairing, a handshake with them would only fail. */
    if (!known_choose(host, secret->peer_name, &chosen, &own, &unused))
        return CARDS_CURRENT;
    return chosen == proven && own == identities_find(host, secret->own_fingerprint)
               ? CARDS_CURRENT
               : CARDS_OUTDATED;
}

/* Counts from 1, newest first, among a pinned peer's usable cards outside the suite that
 * known_choose gives. NULL past the last. */
static const struct peer *find_fallback(const struct identity **own, struct host *host,
                                        const char *name, unsigned number)
{
    const struct peer *chosen, *peer;
    struct error unused;

    if (known_by_authority(host, name) || !known_choose(host, name, &chosen, own, &unused))
        return NULL;
    for (size_t i = 0; (peer = known_find_nth(host, name, i)); i++) {
        *own = identities_in_suite(host, peer->card->suite, 0);
        if (peer->card->suite.id != chosen->card->suite.id && *own && peer_pairing(peer, *own) &&
            --number == 0)
            return peer;
    }
    return NULL;
}

bool link_cards_has_fallback(struct host *host, const char *name, unsigned number)
{
    const struct identity *own;

    return find_fallback(&own, host, name, number) != NULL;
}

void link_cards_choose(struct exchange_options *options, struct host *host,
                       const struct link_handshake_terms *terms)
{
    const struct identity *own = NULL;
    const struct peer *peer = NULL;

    if (terms->same_cards) {
        own = identities_find(host, terms->same_cards->own_fingerprint);
        peer = known_find_fingerprint(host, terms->same_cards->peer_fingerprint);
    } else if (terms->fallback) {
        peer = find_fallback(&own, host, terms->peer, terms->fallback);
    }
    if (own && peer) {
        options->own_fingerprint = own->card->fingerprint;
        options->peer_fingerprint = peer->card->fingerprint;
    }
}

bool link_cards_gate_proves(const struct host *host, const char *name)
{
    const struct peer *peer;

    for (size_t i = 0; (peer = known_find_nth(host, name, i)); i++)
        if (gate_is_open(FLOW_FSXY, peer->card->suite))
            return false;
    return true;
}

uint64_t link_cards_handshake_cost_us(const struct host *host, const char *name)
{
    const struct identity *own;
    const struct peer *peer;
    uint64_t both_ends = 0;

    for (size_t i = 0; (peer = known_find_nth(host, name, i)); i++)
        both_ends = later(both_ends, handshake_cost_microseconds(FLOW_FSXY, peer->card->suite));
    if (both_ends)
        return both_ends / 2;

    /* An endorsed peer has no card here until a handshake completes, in any of our suites. */
    for (size_t i = 0; (own = identities_at(host, i)); i++)
        both_ends = later(both_ends, handshake_cost_microseconds(FLOW_FSXY, own->card->suite));
    return both_ends / 2;
}

/* ---- Endorsements ---- */

enum acquaintance link_cards_acquaintance(const struct host *host, const char *name)
{
    if (!known_by_authority(host, name))
        return PEER_PINNED;
    return known_find(host, name) ? PEER_INTRODUCED : PEER_UNMET;
}

static size_t list_suites(const struct host *host, struct suite *suites, bool only_endorsed)
{
    const struct identity *own;
    size_t count = 0;

    for (size_t i = 0; (own = identities_at(host, i)); i++)
        if (own == identities_in_suite(host, own->card->suite, 0) &&
            (!only_endorsed || own_endorsement(host, own).size))
            suites[count++] = own->card->suite;
    return count;
}

size_t link_cards_usable_suites(const struct host *host, struct suite suites[LINK_MAX_IDENTITIES])
{
    size_t count = list_suites(host, suites, true);

    return count ? count : list_suites(host, suites, false);
}

struct span link_cards_choose_endorsement(const struct host *host, const struct suite *suites,
                                          size_t count)
{
    struct suite known[LINK_MAX_IDENTITIES];
    size_t known_count = 0;

    for (size_t i = 0; i < count; i++)
        if (suite_is_valid(suites[i]))
            known[known_count++] = suites[i];

    const struct identity *own =
        known_count ? own_endorsements_choose(host, known, known_count) : NULL;
    return own ? own_endorsement(host, own) : NO_SPAN;
}

size_t link_cards_own_endorsements(const struct host *host, struct span all[LINK_MAX_IDENTITIES])
{
    const struct identity *own;
    size_t count = 0;

    for (size_t i = 0; (own = identities_at(host, i)); i++) {
        all[count] = own_endorsement(host, own);
        count += all[count].size > 0;
    }
    return count;
}
