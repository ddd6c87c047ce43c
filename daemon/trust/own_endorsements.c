#include "daemon/trust/own_endorsements.h"
#include <stdlib.h>
#pragma GCC diagnostic ignored "-Wunused-parameter"
struct own_endorsements *own_endorsements_new(void) { return malloc(1); }
void own_endorsements_free(struct own_endorsements *all) { free(all); }
bool own_endorsements_load(struct host *host, struct error *error) { return true; }
struct span own_endorsement(const struct host *host, const struct identity *identity) { return NO_SPAN; }
uint64_t own_endorsement_expiry(const struct host *host, const struct identity *identity) { return 0; }
const struct identity *own_endorsements_choose(const struct host *host, const struct suite *suites, size_t count) { return NULL; }
void own_endorsements_report(const struct host *host, struct findings *findings) {}
