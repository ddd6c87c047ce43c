/* Tells a raw key from one that is written as text, in constant time. */
#ifndef ISOKEX_CLI_IO_KEY_ENCODING_H
#define ISOKEX_CLI_IO_KEY_ENCODING_H

#include "cli/io/files.h"

enum encoding {
    ENCODING_RAW,
    ENCODING_BYTES, /* ASCII, UTF-8, or a code page. */
    ENCODING_UTF16_LE,
    ENCODING_UTF16_BE,
};

/* Reveals nothing else of the file. */
enum encoding key_encoding(struct isokex_bytes file);

/* The byte, or the unit of UTF-16, that starts here. */
uint64_t unit_at(const uint8_t *bytes, enum encoding encoding);

#endif
