/* Building messages to send. Each lives to the end of the enclosing block. */
#ifndef ISOKEX_PROTO_MESSAGE_H
#define ISOKEX_PROTO_MESSAGE_H

#include "proto/isokex.pb-c.h"

/* A pointer to a message, whose type is named in both of protobuf-c's spellings. Fields that are
 * not given are not sent: MESSAGE(PickKey, pick_key, .id = BYTES(id, size)). */
#define MESSAGE(Type, type, ...)                                                                   \
    (&(Isokex__##Type){.base = PROTOBUF_C_MESSAGE_INIT(&isokex__##type##__descriptor), __VA_ARGS__})
#define EMPTY_MESSAGE (&(Isokex__Empty)ISOKEX__EMPTY__INIT)

/* protobuf-c's fields are not const, but packing only reads them. */
#define BYTES(data, size) ((ProtobufCBinaryData){size, (uint8_t *)(data)})

/* A request or response with one body: REQUEST(NOOP, noop, EMPTY_MESSAGE). */
#define REQUEST(CASE, field, body)                                                                 \
    MESSAGE(Request, request, .body_case = ISOKEX__REQUEST__BODY_##CASE, .field = (body))
#define RESPONSE(CASE, field, body)                                                                \
    MESSAGE(Response, response, .body_case = ISOKEX__RESPONSE__BODY_##CASE, .field = (body))

#endif
