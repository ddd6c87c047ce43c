#include "cli/etsi014/answer.h"

#include <jansson.h>
#include <sodium.h>
#include <stdarg.h>
#include <string.h>

#include "common/utf8.h"

void answer_refuse(struct etsi_answer *answer, enum http_status status, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(answer->message, sizeof answer->message, format, arguments);
    va_end(arguments);
    utf8_repair(answer->message);
    answer->status = status;
}

char *answer_refusal_body(const struct etsi_answer *answer)
{
    json_t *object = json_pack("{s:s}", "message", answer->message);
    char *body = json_dumps(object, 0);

    json_decref(object);
    return body;
}

void answer_free_body(void *body)
{
    if (body)
        sodium_memzero(body, strlen(body));
    free(body);
}
