/* A failure: a stable code, and a sentence that names the cause and the cure. */
#ifndef ISOKEX_UTIL_ERROR_H
#define ISOKEX_UTIL_ERROR_H

#include <stdbool.h>

#include "crypto/suite/fault.h"
#include "proto/isokex.pb-c.h"

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* ERROR_CODE(BUSY) is Error.BUSY of proto/isokex.proto. */
#define ERROR_CODE(name) ISOKEX__ERROR__CODE__##name

struct error {
    int code;          /* An ERROR_CODE, or 0 if no client will see it. */
    char text[768];    /* Valid UTF-8 without control characters, whatever was formatted into it. */
    uint32_t position; /* Error.position of proto/isokex.proto. error_set makes it 0. */
};

void error_set(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3);

/* Puts the place in front of the text: error_prefix(error, "%s:%u: ", path, line). */
void error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* error_set as an expression that is false: `return FAIL(error, code, "...");` */
#define FAIL(...) FAIL_WITH(false, __VA_ARGS__)

/* The same with another value: `return FAIL_WITH(NULL, error, code, "...");` */
#define FAIL_WITH(value, ...) (error_set(__VA_ARGS__), value)

/* Both return false. The first takes over a failure of crypto/. */
bool error_from_fault(struct error *error, const struct fault *fault);
bool error_no_memory(struct error *error);

#endif
