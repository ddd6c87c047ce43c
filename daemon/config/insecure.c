#include "daemon/config/insecure.h"

bool suite_admit(struct suite suite, bool allow_insecure, const char *cure, struct error *error)
{
    if (allow_insecure || !suite_is_insecure(suite))
        return true;
    return FAIL(error, ERROR_CODE(INSECURE), "the suite %s is insecure: %s; to use it anyway, %s",
                suite_name(suite).text, suite_insecure_reason(suite).text, cure);
}
