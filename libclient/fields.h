/* A caller's arguments as the fields of a request. */
#ifndef ISOKEX_LIBCLIENT_FIELDS_H
#define ISOKEX_LIBCLIENT_FIELDS_H

#include <isokex.h>

#include "proto/message.h"

/* protobuf-c's fields are not const, but packing only reads them. It leaves a NULL string out. */
static inline char *text(const char *string)
{
    return (char *)string;
}

static inline ProtobufCBinaryData binary(const void *data, size_t size)
{
    return BYTES(data, data ? size : 0);
}

static inline ProtobufCBinaryData optional(const struct isokex_bytes *bytes)
{
    return bytes ? binary(bytes->data, bytes->size) : binary(NULL, 0);
}

#endif
