/* Alone in its object file, so that the linker can wrap every call. */
#include "crypto/base/ct.h"

void ct_declassify_bytes(void *bytes, size_t size)
{
    (void)bytes;
    (void)size;
}
