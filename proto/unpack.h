/* Unpacking of messages from outside, for any schema that is not recursive. */
#ifndef ISOKEX_PROTO_UNPACK_H
#define ISOKEX_PROTO_UNPACK_H

#include <protobuf-c/protobuf-c.h>
#include <stdint.h>

#include "proto/arena.h"

/* Returns the message, which lives until arena_clear(), or NULL. Clear the arena either way.
 *
 * Every string of the result is whole and valid UTF-8: protobuf-c alone would read "adm\0xyz" as
 * "adm". An absent string is "", but an absent message or `bytes` is NULL, and an enum may hold
 * any number. */
void *proto_unpack(struct arena *arena, const ProtobufCMessageDescriptor *descriptor,
                   const uint8_t *bytes, size_t size);

/* Whether proto_unpack() would accept the strings of this encoded message. */
bool proto_has_valid_text(const ProtobufCMessageDescriptor *descriptor, const uint8_t *bytes,
                          size_t size);

#endif
