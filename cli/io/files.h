/* Files of keys and cards: read as people save them, and written atomically. */
#ifndef ISOKEX_CLI_IO_FILES_H
#define ISOKEX_CLI_IO_FILES_H

#include "cli/io/context.h"

/* Bytes on the heap, followed by a NUL that is not counted. All zeros is an empty blob. */
struct blob {
    uint8_t *bytes;
    size_t size, capacity;
};

bool blob_allocate(struct blob *blob, size_t size); /* Of zeros. False without memory. */
void blob_free(struct blob *blob);                  /* Wipes it. */
struct isokex_bytes blob_view(const struct blob *blob);

/* Hex and base64 end with a newline. False without memory. */
bool blob_encode(struct blob *blob, struct isokex_bytes bytes, enum key_format format);

/* Decodes an operand's hex in place. Allows spaces, colons, "0x" and # comments. Returns 0, or the
 * number of the line at fault with its cause. */
size_t decode_hex(uint8_t *text, size_t *size, const char **cause);

/* Reading functions take "-" for stdin, and report their failures. Free the blob either way. */

int load_file(struct cli *cli, struct blob *blob, const char *path, size_t limit);

/* Text without a BOM, and with LF line ends, from UTF-8 or UTF-16. */
int load_text(struct cli *cli, struct blob *text, const char *path);

/* Writing functions take "-" for stdout. cli/io/output_path.h says which paths they refuse. */

/* Makes or replaces a file of mode 0600 in one step. A device, a pipe or a descriptor is simply
 * written to, and a pipe is awaited for timeout_ms, or for good if that is 0.
 * Returns NULL, or a clause that says why not. */
const char *put_file(const char *path, struct isokex_bytes bytes, enum key_format format,
                     uint64_t timeout_ms);

/* Removes a file that put_file made, or empties it if it is behind a link. Returns as that does. */
const char *remove_file(const char *path);

/* Whether the path is "-" or one such as /dev/stdout. */
bool names_stdout(const char *path);

/* These two report their failures. */
int save_file(struct cli *cli, const char *path, struct isokex_bytes bytes, enum key_format format);
int check_writable(struct cli *cli, const char *path);

#endif
