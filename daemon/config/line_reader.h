/* Text files as people really save them: UTF-8 or UTF-16, any line ending, byte-order marks,
 * no-break spaces, indentation, blank lines and comments. */
#ifndef ISOKEX_CONFIG_LINE_READER_H
#define ISOKEX_CONFIG_LINE_READER_H

#include "daemon/util/error.h"

#include <stddef.h>
#include <sys/stat.h>

/* Only one block of the file is in memory at a time, so a large file costs little. */
struct text {
    const char *path; /* Borrowed, for messages. In a zeroed text, which is empty, it is NULL. */
    unsigned line;    /* Of what text_next_line last returned. */
    bool indented;

    int file;
    struct stat status;
    const char *mark; /* The byte-order mark of its encoding. */
    off_t offset;     /* Of the next block. */
    char *block, *rest;
    bool failed;
    struct error failure;
};

/* Each leaves nothing to close after a failure. The second takes over an open file. */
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

/* Reads up to size bytes, fewer only at the end of the file. Returns -1 with errno on failure. */
ptrdiff_t read_fully(int descriptor, void *bytes, size_t size);

#endif
