#include "daemon/api/handlers.h"

bool handle_peer_introduce(const struct incoming *in)
{
    return FAIL(in->error, ERROR_CODE(UNSUPPORTED), "not built yet");
}
