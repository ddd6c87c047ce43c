/* Bytes on the heap that may be secret, and so are wiped when they are freed. */
#ifndef ISOKEX_CLI_IO_BLOB_H
#define ISOKEX_CLI_IO_BLOB_H

#include <isokex.h>

#include "cli/io/options.h"

/* A NUL follows the bytes, and is not counted. A zeroed struct is an empty blob. */
struct blob {
    uint8_t *bytes;
    size_t size, capacity;
};

/* These two return false if memory runs out. The first fills the blob with zeros. The second ends
 * hex and base64 with a newline. */
bool blob_allocate(struct blob *blob, size_t size);
bool blob_encode(struct blob *blob, struct isokex_bytes bytes, enum key_format format);

void blob_free(struct blob *blob);
struct isokex_bytes blob_view(const struct blob *blob);

#endif
