/* Takes the place of issuers.c in a build without libcrypto, where no authority can be loaded. */
#include "daemon/x509/issuers.h"

#define CAUSE "this isokexd was built without libcrypto; rebuild it with -Dauthorities=enabled"

struct issuers *issuers_load(const char *ca, const char *crl, struct error *error)
{
    (void)ca, (void)crl;
    return FAIL_WITH(NULL, error, 0, CAUSE);
}

void issuers_free(struct issuers *issuers)
{
    (void)issuers;
}

enum verdict issuers_verify(struct vouching *vouching, struct issuers *issuers,
                            const struct endorsement *endorsement, const char *subject,
                            uint64_t now, struct error *error)
{
    (void)vouching, (void)issuers, (void)endorsement, (void)subject, (void)now;
    return FAIL_WITH(VERDICT_REFUSED, error, ERROR_CODE(DENIED), CAUSE);
}

bool issuers_check_crls(const struct issuers *issuers, uint64_t now, struct error *error)
{
    (void)issuers, (void)now;
    return FAIL(error, 0, CAUSE);
}
