/* Text files as people really save them: UTF-8 or UTF-16, any line ending, byte-order marks,
 * no-break spaces, indentation, blank lines and comments. */
#ifndef ISOKEX_HOST_TEXT_H
#define ISOKEX_HOST_TEXT_H

#include "daemon/util/error.h"

#include <stddef.h>

struct text {
    const char *path; /* Borrowed, for messages. */
    char *content, *rest;
    unsigned line; /* Of what text_next_line last returned. */
    bool indented;
};

/* Each leaves nothing to close after a failure. */
bool text_open(struct text *text, const char *path, size_t max_size, struct error *error);

/* Takes content from malloc, with room for one byte more than its size. NULL means no memory. */
bool text_adopt(struct text *text, const char *path, char *content, size_t size,
                struct error *error);

/* The next line that is not blank, trimmed and without its comment; NULL at the end. A comment
 * opens with # or ; at the start of a line or after a blank. */
char *text_next_line(struct text *text);

/* Puts "path:line: " in front of the error. Returns false. */
bool text_blame(const struct text *text, unsigned line, struct error *error);

void text_close(struct text *text);

/* Cuts the blanks off both ends, in place. */
char *trim(char *string);

/* Reads up to size bytes, fewer only at the end of the file. Returns -1 with errno on failure. */
ptrdiff_t read_fully(int descriptor, void *bytes, size_t size);

#endif
