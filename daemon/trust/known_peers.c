#include "daemon/trust/known_peers.h"
#include "daemon/trust/endorsed.h"
#include "daemon/trust/introduction.h"
#include "daemon/trust/blocks.h"
#include <stdio.h>
#pragma GCC diagnostic ignored "-Wunused-parameter"
struct peer *known_find_nth(const struct host *host, const char *name, size_t index) { return blocks_contain(host, name) ? NULL : peers_find_nth(host, name, index); }
struct peer *known_find(const struct host *host, const char *name) { return known_find_nth(host, name, 0); }
struct peer *known_find_fingerprint(const struct host *host, const uint8_t *fingerprint) { struct peer *p = peers_find_fingerprint(host, fingerprint); return p && !blocks_contain(host, p->card->name) ? p : NULL; }
struct peer *known_find_sender(const struct host *host, const uint8_t *prefix, struct error *error) { struct peer *p = peers_find_prefix(host, prefix); return p ? p : FAIL_WITH(NULL, error, ERROR_CODE(NOT_FOUND), "the sender is not a known peer"); }
bool known_may_meet(const struct host *host, const char *name, struct error *error) { return peers_require(host, name, error); }
bool known_by_authority(const struct host *host, const char *name) { return false; }
bool known_address(char address[CARD_MAX_ADDRESS_LENGTH + 1], const struct host *host, const char *name) { const char *a = peers_address(host, name); return a && snprintf(address, CARD_MAX_ADDRESS_LENGTH + 1, "%s", a); }
bool known_choose(struct host *host, const char *name, const struct peer **peer, const struct identity **identity, struct error *error) { return pairings_choose(host, name, peer, identity, error); }
struct peer *endorsed_next(const struct host *host, const struct peer *previous) { return NULL; }
struct peer *endorsed_find_nth(const struct host *host, const char *name, size_t index) { return NULL; }
size_t endorsed_count(const struct host *host) { return 0; }
bool endorsed_pair(struct host *host, const struct peer *peer, uint64_t user, struct pairing_wait *wait, struct error *error) { return FAIL(error, 0, "not built yet"); }
struct introduction *introduction_start(struct host *host, struct span endorsement, const char *name, uint64_t user, introduction_done *done, void *owner, struct error *error) { return FAIL_WITH(NULL, error, 0, "not built yet"); }
void introduction_cancel(struct introduction *introduction) {}
bool known_uses_endorsements(const struct host *host) { return false; }
