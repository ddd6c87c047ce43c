/* `isokex reload`: SIGHUP with an answer. */
#include "daemon/trust/reload.h"

#include <stdlib.h>

#include "daemon/api/handlers.h"

struct reload_request {
    struct reload_wait wait;
    struct request *request;
};

static void forget(void *owner)
{
    struct reload_request *asked = owner;

    list_remove(&asked->wait.link);
    free(asked);
}

static void on_done(struct reload_wait *wait, const struct error *failure)
{
    struct reload_request *asked = container_of(wait, struct reload_request, wait);
    struct error error;

    if (failure) {
        error_set(&error, ERROR_CODE(INVALID),
                  "the reload failed, so the old config still holds: %s", failure->text);
        request_refuse(asked->request, &error);
    } else {
        request_done(asked->request);
    }
    forget(asked);
}

bool handle_reload(const struct incoming *in)
{
    struct reload_request *asked = malloc(sizeof *asked);

    if (!asked)
        return error_no_memory(in->error);
    *asked = (struct reload_request){{.done = on_done}, in->request};
    request_defer(in->request, forget, asked);
    reload_and_tell(in->api->host, &asked->wait);
    return true;
}
