#include "daemon/api/handlers.h"

bool handle_seal(const struct incoming *in)
{
    return FAIL(in->error, ERROR_CODE(UNSUPPORTED), "not built yet");
}

bool handle_open(const struct incoming *in)
{
    return FAIL(in->error, ERROR_CODE(UNSUPPORTED), "not built yet");
}
