/* The C end of tests/support/driver.py: a command and its hex arguments on each line of input,
 * and a line of hex fields in reply. "-" is the empty string. Malformed input exits. */
#ifndef ISOKEX_TESTS_LINES_H
#define ISOKEX_TESTS_LINES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Ends the previous reply and reads the next line. Returns its command, or NULL at the end. */
const char *line_next(void);

struct line_command {
    const char *name; /* NULL ends a table. */
    void (*run)(void);
};

/* Runs the command of each line until the input ends. Returns the program's exit status. */
int line_serve(const struct line_command *commands);

const char *line_word(void);
unsigned long line_number(void);

/* The next argument, decoded in place. It lasts until the next line. */
const uint8_t *line_bytes(size_t *size);
const uint8_t *line_exactly(size_t size);

void line_reply(const void *bytes, size_t size);
void line_reply_status(int status);

#endif
