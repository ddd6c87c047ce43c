/* A request to `isokex etsi014`: a byte for the method, then the target and the body as pieces. One
 * that is accepted must be within the limits, and a refusal must make a body of JSON. */
#include "cli/etsi014/request.h"
#include "common/list.h"
#include "tests/fuzz/fuzz.h"

void fuzz_prepare(void)
{
}

static void check_accepted(const struct etsi_request *request)
{
    uint8_t again[KEY_ID_BYTES];

    REQUIRE(sae_id_is_valid(request->other, strlen(request->other)));
    REQUIRE(request->count <= KEYS_PER_REQUEST);
    REQUIRE((request->count == 0) == (request->route == ROUTE_STATUS));
    if (request->route == ROUTE_ENC_KEYS)
        REQUIRE(request->bits >= KEY_MIN_BITS && request->bits <= KEY_MAX_BITS &&
                request->bits % 8 == 0);
    for (size_t i = 0; request->route == ROUTE_DEC_KEYS && i < request->count; i++) {
        REQUIRE(uuid_parse(again, uuid_format(request->ids[i]).text));
        for (size_t j = 0; j <= i; j++)
            REQUIRE((memcmp(again, request->ids[j], sizeof again) == 0) == (i == j));
    }
}

static void check_refused(const struct etsi_answer *answer)
{
    char *body = answer_refusal_body(answer);

    REQUIRE(body && answer->status >= HTTP_BAD_REQUEST && answer->status <= HTTP_WRONG_METHOD);
    require_clean_text(answer->message);
    answer_free_body(body);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const methods[] = {"GET", "POST", "HEAD"};
    struct span input = SPAN(data, size), piece;
    const char *method = methods[take_byte(&input) % COUNT_OF(methods)];
    struct etsi_answer answer = {0};
    struct etsi_request request;

    if (!take_piece(&piece, &input))
        return 0;
    char *target = strndup((const char *)piece.bytes, piece.size);
    REQUIRE(target);
    if (!take_piece(&piece, &input))
        piece = NO_SPAN;
    if (etsi_request_parse(&request, &answer, method, target, (const char *)piece.bytes,
                           piece.size))
        check_accepted(&request);
    else
        check_refused(&answer);
    free(target);
    return 0;
}
