/* Writing a key to a file, or to stdout for "-". output_path.h says which paths are refused. */
#ifndef ISOKEX_CLI_IO_WRITE_FILE_H
#define ISOKEX_CLI_IO_WRITE_FILE_H

#include "cli/io/context.h"

/* Creates or replaces a file of mode 0600 atomically. A device, a pipe or an open descriptor is
 * written to instead. It waits timeout_ms for a pipe's reader, or without limit if that is 0.
 * Returns NULL, or a clause that says why it failed. */
const char *put_file(const char *path, struct isokex_bytes bytes, enum key_format format,
                     uint64_t timeout_ms);

/* Removes a file that put_file made, or empties it if the path is a link or a descriptor. Returns
 * as put_file does. */
const char *remove_file(const char *path);

/* put_file, with the command line's --timeout. */
bool save_file(struct cli *cli, const char *path, struct isokex_bytes bytes,
               enum key_format format);

/* Checks the file that an option names, if it was given, before a key is made for it. If it is
 * stdout, under any name, the option becomes "-" and the report moves to stderr. */
bool prepare_output(struct cli *cli, enum option option);

/* No two options may name one file, or an output could overwrite a key. */
bool check_distinct_files(struct cli *cli);

#endif
