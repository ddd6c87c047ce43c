#include "daemon/api/changes.h"

static void wait_for(void *request, struct change *change)
{
    request_defer(request, change_abandon, change);
}

static void refuse(void *request, const struct error *error)
{
    request_refuse(request, error);
}

struct change_client change_client_of(const struct incoming *in,
                                      void (*reply)(void *request,
                                                    const struct change_result *result))
{
    return (struct change_client){in->request, in->caller->uid, wait_for, reply, refuse, in->api};
}

void change_reply_done(void *request, const struct change_result *result)
{
    (void)result;
    request_done(request);
}
