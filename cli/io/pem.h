/* Finds the blocks of PEM (RFC 7468) in a key's text. Any text may surround them. */
#ifndef ISOKEX_CLI_IO_PEM_H
#define ISOKEX_CLI_IO_PEM_H

#include "cli/io/key_text.h"

struct pem_block {
    char label[48];      /* Such as "PUBLIC KEY". */
    struct passage body; /* It starts on the BEGIN line. */
};

enum pem_result {
    PEM_NO_MORE,
    PEM_FOUND,
    PEM_UNENDED, /* No END line matches. `rest` is left on the BEGIN line. */
};

/* Moves `rest` past the next block. `rest` must extend to the end of the whole text. */
enum pem_result pem_next(struct pem_block *block, struct passage *rest);

#endif
