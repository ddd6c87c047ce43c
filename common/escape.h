/* Keeps other people's text from breaking a line, steering a terminal or forging a field. */
#ifndef ISOKEX_COMMON_ESCAPE_H
#define ISOKEX_COMMON_ESCAPE_H

#include <stddef.h>

/* Copies text, with \xNN for each byte of a control character or of invalid UTF-8. Text that does
 * not fit ends in "...". Escaping twice changes nothing more. Needs size >= 4. Returns the length.
 */
size_t escape_line(char *output, size_t size, const char *text);

struct quotation {
    char text[160];
};

/* In double quotes, in ASCII, with quotes and backslashes escaped too; NULL gives "". */
struct quotation quote(const char *text);

/* Lasts until the end of the statement: log_info("no peer named %s", QUOTE(name)); */
#define QUOTE(string) (quote(string).text)

#endif
