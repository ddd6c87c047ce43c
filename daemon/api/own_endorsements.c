#include "daemon/api/handlers.h"

bool handle_endorse(const struct incoming *in)
{
    return FAIL(in->error, ERROR_CODE(UNSUPPORTED), "not built yet");
}

bool handle_endorsement(const struct incoming *in)
{
    return FAIL(in->error, ERROR_CODE(UNSUPPORTED), "not built yet");
}
