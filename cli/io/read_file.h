/* Reading a whole file, or stdin for "-". Free the blob even after a failure. */
#ifndef ISOKEX_CLI_IO_READ_FILE_H
#define ISOKEX_CLI_IO_READ_FILE_H

#include "cli/io/blob.h"
#include "cli/io/context.h"

/* Refuses an empty file, and one of more than `limit` bytes. */
bool load_file(struct cli *cli, struct blob *blob, const char *path, size_t limit);

/* Also decodes it, as text_decode in common/text.h does. */
bool load_text(struct cli *cli, struct blob *text, const char *path);

/* As load_text, for a file that a running command reads again. It may be empty. It must be a plain
 * file, since a pipe could block the command, and "-" is only a name. */
bool load_settings(struct cli *cli, struct blob *text, const char *path, size_t limit);

#endif
