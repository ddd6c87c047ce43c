#include "daemon/x509/authorities.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
struct authorities *authorities_load(const struct config *config, struct error *error) { static char none; return (struct authorities *)&none; }
struct authorities *authorities_hold(struct authorities *authorities) { return authorities; }
void authorities_release(struct authorities *authorities) {}
size_t authorities_count(const struct authorities *authorities) { return 0; }
bool authorities_cover(const struct authorities *authorities, const char *name, struct error *error) { return FAIL(error, ERROR_CODE(DENIED), "not built yet"); }
bool authorities_address(char address[CARD_MAX_ADDRESS_LENGTH + 1], const struct authorities *authorities, const char *name) { return false; }
enum verdict authorities_verify(struct vouching *vouching, const struct authorities *authorities, const struct endorsement *endorsement, const struct card *card, uint64_t now, struct error *error) { return FAIL_WITH(VERDICT_REFUSED, error, ERROR_CODE(DENIED), "not built yet"); }
void authorities_report(const struct authorities *authorities, uint64_t now, bool for_owner, struct findings *findings) {}
