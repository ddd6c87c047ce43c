/* Reads a request's method, path, query and JSON. It does no I/O. */
#ifndef ISOKEX_CLI_ETSI014_REQUEST_H
#define ISOKEX_CLI_ETSI014_REQUEST_H

#include "cli/etsi014/answer.h"
#include "cli/etsi014/terms.h"

#define TARGET_MAX_BYTES 8192
#define BODY_MAX_BYTES 32768
#define BODY_MAX_DEPTH 16

enum etsi_route {
    ROUTE_STATUS,
    ROUTE_ENC_KEYS,
    ROUTE_DEC_KEYS,
};

struct etsi_request {
    enum etsi_route route;
    char other[SAE_ID_MAX_BYTES + 1]; /* The SAE in the path: for dec_keys the master. */
    size_t count;                     /* Of keys: 1 to KEYS_PER_REQUEST, except for status. */
    size_t bits;                      /* For enc_keys. */
    uint8_t ids[KEYS_PER_REQUEST][KEY_ID_BYTES]; /* For dec_keys. No two are equal. */
};

/* `target` is the path and the query, still percent-encoded. A body past BODY_MAX_BYTES is refused
 * by its size, and is not read. */
bool etsi_request_parse(struct etsi_request *request, struct etsi_answer *answer,
                        const char *method, const char *target, const char *body, size_t body_size);

bool etsi_check_body_size(struct etsi_answer *answer, uint64_t size);

#endif
