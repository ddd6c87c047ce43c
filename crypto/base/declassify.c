/* This function has an object file to itself, because the linker can wrap only calls between object
 * files, and the taint tests must see every call. */
#include "crypto/base/ct.h"

void ct_declassify_bytes(void *bytes, size_t size)
{
    (void)bytes;
    (void)size;
}
