#include "crypto/ake/flow_shape.h"

const struct flow_shape *flow_shape(enum flow flow)
{
    static const struct flow_shape shapes[] = {
        [FLOW_FSXY] = {"fsxy", .one_time = true, .to_responder = true, .to_initiator = true},
        [FLOW_BCNP] = {"bcnp", .to_responder = true, .to_initiator = true},
        [FLOW_OPTLS] = {"optls", .one_time = true, .to_responder = true},
        [FLOW_SIGMA_I] = {"sigma-i", .one_time = true, .signs = true},
        [FLOW_NIKE] = {.name = "nike"},
        [FLOW_SEAL] = {"seal", .to_responder = true},
    };

    return &shapes[flow];
}

const char *flow_name(enum flow flow)
{
    return flow_shape(flow)->name;
}
