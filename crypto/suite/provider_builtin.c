#include "crypto/suite/provider.h"

const struct mldsa_functions *const provider_mldsa = NULL;

bool provider_check(struct fault *fault)
{
    (void)fault;
    return true;
}
