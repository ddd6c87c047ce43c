/* A frame is a 4-byte big-endian length and that many bytes. */
#ifndef ISOKEX_PROTO_FRAME_H
#define ISOKEX_PROTO_FRAME_H

#include <protobuf-c/protobuf-c.h>
#include <stddef.h>
#include <stdint.h>

#define PROTO_VERSION 1
#define FRAME_HEADER_SIZE 4
#define FRAME_MAX_BODY 65536

/* The most keys by id in one request. Their answer fits a frame even if no two share a peer. */
#define MAX_BATCH_KEYS 128

enum frame_state {
    FRAME_PARTIAL,
    FRAME_WHOLE,
    FRAME_BAD_LENGTH, /* 0, or more than max_body. */
};

/* Examines the frame at the start of `bytes`, without consuming it. *body_size becomes the length
 * that the header states, or 0 while the header is incomplete. The body follows the header. */
enum frame_state frame_peek(size_t *body_size, const uint8_t *bytes, size_t size, size_t max_body);

void frame_put_header(uint8_t header[FRAME_HEADER_SIZE], size_t body_size);

/* The size of the message's frame with its header, or 0 if the body would exceed FRAME_MAX_BODY. */
size_t frame_size(const ProtobufCMessage *message);

/* Writes frame_size(message) bytes. */
void frame_pack(uint8_t *frame, const ProtobufCMessage *message);

#endif
