/* Keeps untrusted text from breaking a line, steering a terminal or forging a field of the log. */
#ifndef ISOKEX_COMMON_ESCAPE_H
#define ISOKEX_COMMON_ESCAPE_H

#include <stdio.h>

/* Copies text, with \xNN for each byte of invalid UTF-8 or of a control or invisible character.
 * Text that does not fit ends in "...". Escaping the result again leaves it as it is.
 * Needs size >= 4. Returns the result's length. */
size_t escape_line(char *output, size_t size, const char *text);

/* Prints the whole text with the same escapes, and pads it with spaces to `width` columns. */
void escape_print(FILE *stream, const char *text, int width);

struct quotation {
    char text[160];
};

/* The text in double quotes. Quotes, backslashes and all that is not printable ASCII are escaped.
 * NULL gives "". */
struct quotation quote(const char *text);

/* The string lasts until the end of the statement: log_info("no peer named %s", QUOTE(name)); */
#define QUOTE(string) (quote(string).text)

#endif
