/* Reads the config file or the roster line by line, and skips blank lines and comments.
 * common/text.h says which encodings and line ends it accepts. */
#ifndef ISOKEX_CONFIG_LINE_READER_H
#define ISOKEX_CONFIG_LINE_READER_H

#include "common/text.h"
#include "daemon/util/error.h"

#include <sys/stat.h>

/* Only one block of the file is in memory at a time, so a large file costs little. */
struct text {
    const char *path; /* Borrowed, for messages. NULL in a zeroed struct, which has no lines. */
    unsigned line;    /* The number of the line that text_next_line last returned, */
    bool indented;    /* and whether it began with a blank. */

    int file;
    struct stat status;
    enum encoding encoding;
    off_t offset; /* Of the next block. */
    char *block, *rest;
    bool failed;
    struct error failure;
};

/* After a failure there is nothing to close. text_adopt takes over an open descriptor. */
bool text_open(struct text *text, const char *path, size_t max_size, struct error *error);
bool text_adopt(struct text *text, const char *path, int file, size_t max_size,
                struct error *error);

/* The next line that is not blank, trimmed and without its comment. It lasts until the next call.
 * A comment opens with # or ; at the start of a line or after a blank.
 * NULL at the end, and after a failure: text_check_end tells which. */
char *text_next_line(struct text *text);

/* False if the file could not be read to its end, or was written to meanwhile. */
bool text_check_end(const struct text *text, struct error *error);

void text_rewind(struct text *text);

/* Puts "path:line: " in front of the error. Returns false. */
bool text_blame(const struct text *text, unsigned line, struct error *error);

void text_close(struct text *text);

/* Cuts the blanks off both ends, in place. */
char *trim(char *string);

#endif
