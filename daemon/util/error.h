/* A failure: a stable code, and a sentence that names the cause and the cure. */
#ifndef ISOKEX_UTIL_ERROR_H
#define ISOKEX_UTIL_ERROR_H

#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

struct error {
    int code;       /* An error code of proto/isokex.proto, or 0 if no client will see it. */
    char text[768]; /* Valid UTF-8 without control characters, whatever was formatted into it. */
};

void error_set(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3);

/* Puts the place in front of the text: error_prefix(error, "%s:%u: ", path, line). */
void error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* error_set as an expression that is false: `return FAIL(error, code, "...");` */
#define FAIL(...) (error_set(__VA_ARGS__), false)

#endif
