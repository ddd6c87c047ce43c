#include "proto/frame.h"

enum frame_state frame_peek(size_t *body_size, const uint8_t *bytes, size_t size, size_t max_body)
{
    *body_size = 0;
    if (size < FRAME_HEADER_SIZE)
        return FRAME_PARTIAL;
    for (size_t i = 0; i < FRAME_HEADER_SIZE; i++)
        *body_size = *body_size << 8 | bytes[i];
    if (*body_size == 0 || *body_size > max_body)
        return FRAME_BAD_LENGTH;
    return size - FRAME_HEADER_SIZE < *body_size ? FRAME_PARTIAL : FRAME_WHOLE;
}

void frame_put_header(uint8_t header[FRAME_HEADER_SIZE], size_t body_size)
{
    for (size_t i = FRAME_HEADER_SIZE; i-- > 0; body_size >>= 8)
        header[i] = (uint8_t)body_size;
}

size_t frame_size(const ProtobufCMessage *message)
{
    size_t body_size = protobuf_c_message_get_packed_size(message);
    return body_size > FRAME_MAX_BODY ? 0 : FRAME_HEADER_SIZE + body_size;
}

void frame_pack(uint8_t *frame, const ProtobufCMessage *message)
{
    frame_put_header(frame, protobuf_c_message_pack(message, frame + FRAME_HEADER_SIZE));
}
