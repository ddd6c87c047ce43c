/* The file of `isokex wg --peers`. A line is a peer's name and its WireGuard public key, with
 * blanks between. A word that starts with # or ; opens a comment. */
#ifndef ISOKEX_CLI_IO_PEERS_FILE_H
#define ISOKEX_CLI_IO_PEERS_FILE_H

#include "cli/io/blob.h"
#include "cli/io/context.h"
#include "cli/io/wg_tool.h"

struct peer_line {
    const char *name;
    char public_key[WG_TEXT_SIZE];
    size_t number;
};

/* No two lines have the same name or the same key. */
struct peers_file {
    struct peer_line *lines;
    size_t count;
    struct blob text; /* The names point into it. */
};

/* Reports the first fault with its line. Free the file either way. */
bool peers_file_read(struct cli *cli, struct peers_file *file, const char *path);
void peers_file_free(struct peers_file *file);

#endif
