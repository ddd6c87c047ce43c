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
    error->position = 0;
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

static Isokex__Error__Code code_of(enum fault_code code)
{
    switch (code) {
    case FAULT_INVALID:
    case FAULT_OUT_OF_SEQUENCE:
        return ERROR_CODE(INVALID);
    case FAULT_UNSUPPORTED:
        return ERROR_CODE(UNSUPPORTED);
    case FAULT_REVOKED:
        return ERROR_CODE(REVOKED);
    case FAULT_BAD_MESSAGE:
    case FAULT_WRONG_SUITE:
    case FAULT_WRONG_FLOW:
    case FAULT_GATE:
    case FAULT_REPLAY:
    case FAULT_AUTHENTICATION:
    case FAULT_UNKNOWN_PEER:
        return ERROR_CODE(HANDSHAKE_FAILED);
    case FAULT_NONE:
    case FAULT_NO_MEMORY:
        break;
    }
    return ERROR_CODE(INTERNAL);
}

bool error_from_fault(struct error *error, const struct fault *fault)
{
    return FAIL(error, code_of(fault->code), "%s", fault->text);
}

bool error_no_memory(struct error *error)
{
    return FAIL(error, ERROR_CODE(INTERNAL), "the daemon is out of memory");
}
