/* Tells a raw key from one that is written as text, in constant time. */
#ifndef ISOKEX_CLI_IO_KEY_ENCODING_H
#define ISOKEX_CLI_IO_KEY_ENCODING_H

#include <isokex.h>

#include "common/text.h"

/* False for a raw key. The result and the encoding are all that it reveals of the file. */
bool key_is_text(enum encoding *encoding, struct isokex_bytes file);

#endif
