/* UTF-8, as strictly as RFC 3629 defines it. The C library's decoders will not do: they need a
 * locale or a handle, and glibc's accept code points beyond U+10FFFF. */
#ifndef ISOKEX_COMMON_UTF8_H
#define ISOKEX_COMMON_UTF8_H

#include <stddef.h>
#include <stdint.h>

/* Decodes the character that the text starts with, and returns its size. Returns 0 if it is cut
 * short, overlong, a surrogate or out of range. Needs size >= 1. */
size_t utf8_decode(uint32_t *point, const uint8_t *text, size_t size);

/* The size of the longest prefix that is valid and holds no NUL. */
size_t utf8_valid_prefix(const uint8_t *text, size_t size);

/* Replaces each invalid byte with '?'. Text that was cut short or came from a file needs this
 * before it goes into protobuf or JSON, whose readers would refuse the whole message. */
void utf8_repair(char *text);

#endif
