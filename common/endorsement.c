#include "common/endorsement.h"

const char *endorsement_parse(struct endorsement *endorsement, const uint8_t *bytes, size_t size)
{
    (void)endorsement, (void)bytes, (void)size;
    return "is not built yet";
}
