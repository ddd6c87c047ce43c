#include "daemon/trust/known_peers.h"

#include <strings.h>

#include "common/clock.h"
#include "daemon/trust/blocks.h"
#include "daemon/trust/endorsed.h"
#include "daemon/trust/own_endorsements.h"

/* The cache of endorsed peers holds no name that is pinned or blocked. */
struct peer *known_find_nth(const struct host *host, const char *name, size_t index)
{
    struct peer *pinned = peers_find_nth(host, name, index);

    if (pinned)
        return blocks_contain(host, name) ? NULL : pinned;
    return endorsed_find_nth(host, name, index);
}

struct peer *known_find(const struct host *host, const char *name)
{
    return known_find_nth(host, name, 0);
}

struct peer *known_find_fingerprint(const struct host *host, const uint8_t *fingerprint)
{
    struct peer *peer = peers_find_fingerprint(host, fingerprint);

    if (peer)
        return blocks_contain(host, peer->card->name) ? NULL : peer;
    peer = endorsed_find_prefix(host, fingerprint);
    return peer && memcmp(peer->card->fingerprint, fingerprint, FINGERPRINT_BYTES) == 0 ? peer
                                                                                        : NULL;
}

bool known_is_confirmed(const struct peer *peer, struct error *error)
{
    return !peer->endorsed_until || clock_unix_seconds() < endorsed_claim_of(peer)->crls_until ||
           FAIL(error, ERROR_CODE(DENIED),
                "a CRL of the authority that vouches for \"%s\" is missing or stale; renew it, "
                "and run: isokex reload",
                peer->card->name);
}

struct peer *known_find_sender(const struct host *host, const uint8_t *prefix, struct error *error)
{
    struct peer *peer = peers_find_prefix(host, prefix);

    if (!peer && !(peer = endorsed_find_prefix(host, prefix)))
        return FAIL_WITH(NULL, error, ERROR_CODE(NOT_FOUND),
                         "the sender is not a known peer; add its card with `isokex peer add`%s",
                         authorities_count(host->authorities)
                             ? ", or its endorsement with `isokex peer introduce`"
                             : "");
    return blocks_check(host, peer->card->name, error) && known_is_confirmed(peer, error) ? peer
                                                                                          : NULL;
}

bool known_by_authority(const struct host *host, const char *name)
{
    struct error ignored;

    return authorities_count(host->authorities) && !peers_have_name_in_any_case(host, name) &&
           !blocks_contain(host, name) && strcasecmp(name, host->name) != 0 &&
           authorities_cover(host->authorities, name, &ignored);
}

bool known_may_meet(const struct host *host, const char *name, struct error *error)
{
    return blocks_check(host, name, error) &&
           (known_find(host, name) || known_by_authority(host, name) ||
            peers_require(host, name, error));
}

bool known_uses_endorsements(const struct host *host)
{
    for (size_t i = 0; i < identities_count(host); i++)
        if (own_endorsement_expiry(host, identities_at(host, i)))
            return true;
    return authorities_count(host->authorities) > 0;
}

bool known_address(char address[CARD_MAX_ADDRESS_LENGTH + 1], const struct host *host,
                   const char *name)
{
    const char *pinned = peers_address(host, name);

    if (!pinned)
        return known_by_authority(host, name) &&
               authorities_address(address, host->authorities, name);
    snprintf(address, CARD_MAX_ADDRESS_LENGTH + 1, "%s", pinned);
    return true;
}

/* Of the suites that both hosts have, one in which this host is endorsed comes first, since the
 * peer is then sure to accept it. Next, the later that this host made its identity, the better. */
static uint64_t rank_suite(const struct host *host, struct suite suite)
{
    const struct identity *identity = identities_in_suite(host, suite, 0);

    if (!identity)
        return 0;
    return (uint64_t)(own_endorsement(host, identity).size > 0) << 63 |
           (own_identity_of(identity)->created + 1);
}

/* The newest card in the best suite. The times of the peer's endorsements cannot choose the suite,
 * as a renewal signs them in any order. */
static const struct peer *choose_endorsed(const struct host *host, const char *name)
{
    const struct peer *peer, *best = NULL;

    for (size_t i = 0; (peer = endorsed_find_nth(host, name, i)); i++)
        if (!best || rank_suite(host, peer->card->suite) > rank_suite(host, best->card->suite))
            best = peer;
    return best;
}

bool known_identity_for(const struct identity **identity, const struct host *host,
                        const struct card *card, struct error *error)
{
    struct suite_name suite = suite_name(card->suite);

    *identity = identities_in_suite(host, card->suite, 0);
    return *identity ||
           FAIL(error, ERROR_CODE(NOT_FOUND),
                "the card of \"%s\" is in the suite %s, where this host has no identity; make one "
                "with: isokex identity create --suite %s",
                card->name, suite.text, suite.text);
}

bool known_choose(struct host *host, const char *name, const struct peer **peer,
                  const struct identity **identity, struct error *error)
{
    if (!blocks_check(host, name, error))
        return false;
    if ((*peer = choose_endorsed(host, name)))
        return known_is_confirmed(*peer, error) &&
               known_identity_for(identity, host, (*peer)->card, error);
    if (known_by_authority(host, name))
        return FAIL(error, ERROR_CODE(NOT_FOUND),
                    "no peer named \"%s\" has been met; run `isokex id --endorsed` there, and give "
                    "that to `isokex peer introduce` here",
                    name);
    return pairings_choose(host, name, peer, identity, error);
}
