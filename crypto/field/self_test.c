#include "crypto/field/self_test.h"

/* Generated: EACH_INSTANCE(f), which is f(PRIME, BACKEND, the back end's index) for each. */
#include "crypto/field/instance_list.h"

#define DECLARE(prime, name, position) bool prime##_##name##_fp_identities_hold(void);
EACH_INSTANCE(DECLARE)

const char *field_failing_prime(const struct backend *backend)
{
#define CHECK(prime, name, position)                                                               \
    if (backend->index == (position) && !prime##_##name##_fp_identities_hold())                    \
        return #prime;
    EACH_INSTANCE(CHECK)
    return NULL;
}
