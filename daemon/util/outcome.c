#include "daemon/util/outcome.h"

#include "daemon/server/request.h"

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

bool suite_admit(struct suite suite, bool allow_insecure, const char *cure, struct error *error)
{
    if (allow_insecure || !suite_is_insecure(suite))
        return true;
    return FAIL(error, ERROR_CODE(INSECURE), "the suite %s is insecure: %s; to use it anyway, %s",
                suite_name(suite).text, suite_insecure_reason(suite), cure);
}
