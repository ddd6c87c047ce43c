/* The ids that `get` and `release` are given: as operands, or on stdin for the operand "-". */
#ifndef ISOKEX_CLI_IO_KEY_IDS_H
#define ISOKEX_CLI_IO_KEY_IDS_H

#include "cli/io/context.h"

#define KEY_ID_BYTES 16

struct key_ids {
    struct isokex_bytes ids[ISOKEX_MAX_BATCH]; /* They point into `bytes`. */
    size_t count;
    bool is_batch; /* False only for a lone id as an operand. */
    uint8_t bytes[ISOKEX_MAX_BATCH][KEY_ID_BYTES];
};

/* Stdin holds ids between blanks, commas or semicolons, or the rows that report_batch prints. */
bool key_ids_read(struct cli *cli, struct key_ids *list);

#endif
