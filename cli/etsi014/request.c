#include "cli/etsi014/request.h"

#include <jansson.h>
#include <sodium.h>

#include "common/escape.h"
#include "common/list.h"
#include "common/number.h"

#define PREFIX "/api/v1/keys/"
#define BAD(answer, ...) REFUSE(answer, HTTP_BAD_REQUEST, __VA_ARGS__)

/* Decodes in place. False for a broken escape, and for %00, which would cut the text short. */
static bool percent_decode(char *text)
{
    uint8_t *end = (uint8_t *)text;

    for (; *text; end++) {
        if (*text != '%') {
            *end = (uint8_t)*text++;
            continue;
        }
        if (!text[1] || sodium_hex2bin(end, 1, text + 1, 2, NULL, NULL, NULL) != 0 || !*end)
            return false;
        text += 3;
    }
    *end = '\0';
    return true;
}

/* ---- The path ---- */

static bool read_path(struct etsi_request *request, struct etsi_answer *answer, char *path)
{
    static const char *const names[] = {
        [ROUTE_STATUS] = "status", [ROUTE_ENC_KEYS] = "enc_keys", [ROUTE_DEC_KEYS] = "dec_keys"};
    char *id = strncmp(path, PREFIX, strlen(PREFIX)) == 0 ? path + strlen(PREFIX) : NULL;
    char *slash = id ? strchr(id, '/') : NULL;
    size_t route = 0;

    while (slash && route < COUNT_OF(names) && strcmp(slash + 1, names[route]) != 0)
        route++;
    if (!slash || route == COUNT_OF(names))
        return REFUSE(answer, HTTP_NOT_FOUND,
                      "no such route; use " PREFIX "SAE_ID/status, enc_keys or dec_keys");
    *slash = '\0';
    if (!percent_decode(id) || !sae_id_is_valid(id, strlen(id)))
        return BAD(answer, "the SAE ID in the path must be 1 to %d bytes of text, percent-encoded",
                   SAE_ID_MAX_BYTES);
    request->route = (enum etsi_route)route;
    memcpy(request->other, id, strlen(id) + 1);
    return true;
}

/* HEAD is refused too: it would use up keys and show none. */
static bool check_method(enum etsi_route route, struct etsi_answer *answer, const char *method)
{
    if (strcmp(method, "GET") == 0 || (strcmp(method, "POST") == 0 && route != ROUTE_STATUS))
        return true;
    answer->methods = route == ROUTE_STATUS ? "GET" : "GET, POST";
    return REFUSE(answer, HTTP_WRONG_METHOD, "this route takes only %s", answer->methods);
}

/* ---- Parameters, whether from the query or the body ---- */

/* *number is 0 until it has been given. `text` is NULL if the value is of the wrong type. */
static bool read_number(size_t *number, struct etsi_answer *answer, const char *name,
                        const char *text, size_t least, size_t most)
{
    uint64_t value;

    if (*number)
        return BAD(answer, "%s is given twice; give it once", name);
    if (!text || !number_parse(&value, text))
        return BAD(answer, "%s must be a whole number from %zu to %zu", name, least, most);
    /* Clients match this message exactly, and try it with sizes that are also too small. */
    if (strcmp(name, "size") == 0 && value % 8 != 0)
        return BAD(answer, "size shall be a multiple of 8");
    if (value < least || value > most)
        return BAD(answer, "%s must be from %zu to %zu", name, least, most);
    *number = (size_t)value;
    return true;
}

static bool add_id(struct etsi_request *request, struct etsi_answer *answer, const char *text)
{
    if (request->count == KEYS_PER_REQUEST)
        return BAD(answer, "a request names at most %d keys", KEYS_PER_REQUEST);

    uint8_t *id = request->ids[request->count];
    if (!text || !uuid_parse(id, text))
        return BAD(answer, "key_ID number %zu is missing or is not a UUID", request->count + 1);
    for (size_t i = 0; i < request->count; i++)
        if (memcmp(request->ids[i], id, KEY_ID_BYTES) == 0)
            return BAD(answer, "key_ID %s is given twice; name each key once", text);
    request->count++;
    return true;
}

/* Unknown parameters are ignored, since routers send some of their own. */
static bool read_parameter(struct etsi_request *request, struct etsi_answer *answer,
                           const char *name, const char *text)
{
    /* Clients match this message exactly. */
    if (strcmp(name, "extension_mandatory") == 0)
        return BAD(answer, "not all extension_mandatory parameters are supported");
    if (request->route == ROUTE_DEC_KEYS)
        return strcmp(name, "key_ID") != 0 || add_id(request, answer, text);
    if (strcmp(name, "additional_slave_SAE_IDs") == 0)
        return BAD(answer, "a key has one slave SAE here; leave out additional_slave_SAE_IDs");
    if (strcmp(name, "number") == 0)
        return read_number(&request->count, answer, name, text, 1, KEYS_PER_REQUEST);
    if (strcmp(name, "size") == 0)
        return read_number(&request->bits, answer, name, text, KEY_MIN_BITS, KEY_MAX_BITS);
    return true;
}

/* ---- The query ---- */

static bool read_query(struct etsi_request *request, struct etsi_answer *answer, char *query)
{
    for (char *value; (value = strsep(&query, "&"));) {
        char *name = strsep(&value, "=");

        if (!percent_decode(name) || (value && !percent_decode(value)))
            return BAD(answer, "the query has %%00 or a broken escape; write a %% as %%25");
        if (value && *value && !read_parameter(request, answer, name, value))
            return false;
    }
    return true;
}

/* ---- The body ---- */

/* jansson recurses, to a depth of 2,048 that cannot be set. */
static bool nests_too_deeply(const char *body, size_t size)
{
    bool in_string = false;
    int depth = 0;

    for (size_t i = 0; i < size && depth <= BODY_MAX_DEPTH; i++) {
        if (body[i] == '"')
            in_string = !in_string;
        else if (in_string)
            i += body[i] == '\\';
        else
            depth += (body[i] == '[' || body[i] == '{') - (body[i] == ']' || body[i] == '}');
    }
    return depth > BODY_MAX_DEPTH;
}

/* Clients write a parameter that they do not use as null, [] or {}. */
static bool is_absent(const json_t *value)
{
    return json_is_null(value) || (json_is_array(value) && json_array_size(value) == 0) ||
           (json_is_object(value) && json_object_size(value) == 0);
}

static bool read_id_list(struct etsi_request *request, struct etsi_answer *answer,
                         const json_t *list)
{
    if (!json_is_array(list))
        return BAD(answer, "key_IDs must be a list such as [{\"key_ID\": UUID}]");
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!add_id(request, answer,
                    json_string_value(json_object_get(json_array_get(list, i), "key_ID"))))
            return false;
    return true;
}

static bool read_member(struct etsi_request *request, struct etsi_answer *answer, const char *name,
                        const json_t *value)
{
    char digits[24];

    if (request->route == ROUTE_DEC_KEYS && strcmp(name, "key_IDs") == 0)
        return read_id_list(request, answer, value);
    snprintf(digits, sizeof digits, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    return read_parameter(request, answer, name,
                          json_is_integer(value) ? digits : json_string_value(value));
}

static bool read_body(struct etsi_request *request, struct etsi_answer *answer, const char *body,
                      size_t size)
{
    json_error_t error;

    if (size == 0)
        return true;
    if (nests_too_deeply(body, size))
        return BAD(answer, "the body nests more than %d levels deep", BODY_MAX_DEPTH);

    json_t *root = json_loadb(body, size, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &error);
    if (!root)
        return BAD(answer, "the body is not JSON, at line %d, column %d: %s", error.line,
                   error.column, QUOTE(error.text));

    bool ok = json_is_object(root) || is_absent(root) || BAD(answer, "the body must be an object");
    for (void *at = json_object_iter(root); ok && at; at = json_object_iter_next(root, at))
        ok = is_absent(json_object_iter_value(at)) ||
             read_member(request, answer, json_object_iter_key(at), json_object_iter_value(at));
    json_decref(root);
    return ok;
}

bool etsi_check_body_size(struct etsi_answer *answer, uint64_t size)
{
    return size <= BODY_MAX_BYTES || BAD(answer, "a body has at most %d bytes", BODY_MAX_BYTES);
}

bool etsi_request_parse(struct etsi_request *request, struct etsi_answer *answer,
                        const char *method, const char *target, const char *body, size_t body_size)
{
    char copy[TARGET_MAX_BYTES + 1], *query = copy;

    *request = (struct etsi_request){0};
    if (strlen(target) > TARGET_MAX_BYTES)
        return BAD(answer, "the path and the query have at most %d bytes", TARGET_MAX_BYTES);
    memcpy(copy, target, strlen(target) + 1);
    if (!etsi_check_body_size(answer, body_size) ||
        !read_path(request, answer, strsep(&query, "?")) ||
        !check_method(request->route, answer, method))
        return false;
    if (request->route == ROUTE_STATUS)
        return true;
    if (!read_query(request, answer, query) || !read_body(request, answer, body, body_size))
        return false;
    if (request->route == ROUTE_DEC_KEYS)
        return request->count > 0 || BAD(answer, "name a key, with ?key_ID= or with key_IDs");
    request->count = request->count ? request->count : 1;
    request->bits = request->bits ? request->bits : KEY_DEFAULT_BITS;
    return true;
}
