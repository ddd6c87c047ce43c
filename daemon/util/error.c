#include "daemon/util/error.h"

#include "common/escape.h"

#include <stdarg.h>
#include <stdio.h>

void error_set(struct error *error, int code, const char *format, ...)
{
    char raw[sizeof error->text + 8];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    error->code = code;
    escape_line(error->text, sizeof error->text, raw);
}

void error_prefix(struct error *error, const char *format, ...)
{
    char prefix[sizeof error->text / 2];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    error_set(error, error->code, "%s%s", prefix, error->text);
}
