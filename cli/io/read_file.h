/* Reading a whole file, or stdin for "-". Free the blob even after a failure. */
#ifndef ISOKEX_CLI_IO_READ_FILE_H
#define ISOKEX_CLI_IO_READ_FILE_H

#include "cli/io/blob.h"
#include "cli/io/context.h"

/* Refuses an empty file, and one of more than `limit` bytes. */
bool load_file(struct cli *cli, struct blob *blob, const char *path, size_t limit);

/* Also decodes it, as text_decode in common/text.h does. */
bool load_text(struct cli *cli, struct blob *text, const char *path);

#endif
