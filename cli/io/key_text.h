/* Keys written as text, read in constant time.
 *
 * Text is first taken apart into its digits, which are secret, and its layout, which is public. A
 * digit is any character of base64, so also of hex. The layout is the text with DIGIT in each one's
 * place. Every key of a given size has the same layout when one program writes it, so parsing may
 * branch on the layout freely, and hand it to library functions. */
#ifndef ISOKEX_CLI_IO_KEY_TEXT_H
#define ISOKEX_CLI_IO_KEY_TEXT_H

#include "cli/io/files.h"
#include "common/text.h"

#define DIGIT 'A'

struct key_text {
    char *layout;       /* Tidy, as text_decode makes it, and with blanks for its comments. */
    struct blob digits; /* One for each DIGIT of the layout. */
};

/* A stretch of a key_text. */
struct passage {
    const char *layout, *end;
    uint8_t *digits; /* Those from `layout` on. */
    size_t line;     /* On which `layout` lies. */
};

struct passage passage_of(const struct key_text *text);

/* Moves the passage's start forward. */
void passage_skip_to(struct passage *passage, const char *place);

void key_text_free(struct key_text *text);

/* The rest return 0, or the number of the line at fault with its cause. Free the output either way.
 * The decoders may rearrange the passage's digits. */

size_t key_text_split(struct key_text *text, struct isokex_bytes file, enum encoding encoding,
                      const char **cause);
size_t passage_decode_hex(struct blob *bytes, struct passage at, const char **cause);
size_t passage_decode_base64(struct blob *bytes, struct passage at, const char **cause);

/* As hex or as base64, whichever it is. */
size_t passage_decode(struct blob *bytes, struct passage at, const char **cause);

#endif
