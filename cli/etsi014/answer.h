/* The answer to a request: an HTTP status, and a body of JSON. */
#ifndef ISOKEX_CLI_ETSI014_ANSWER_H
#define ISOKEX_CLI_ETSI014_ANSWER_H

#include <stdbool.h>

enum http_status {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_NOT_FOUND = 404,
    HTTP_WRONG_METHOD = 405,
    HTTP_UNAVAILABLE = 503,
};

/* A function that takes one of these and returns false has put its refusal there. */
struct etsi_answer {
    enum http_status status;
    const char *methods; /* With HTTP_WRONG_METHOD: those that the route takes. */
    char message[640];   /* Of a refusal, for the client and the log. It is valid UTF-8. */
    char *body;          /* From malloc. It may hold keys, so free it with answer_free_body. */
};

void answer_refuse(struct etsi_answer *answer, enum http_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* answer_refuse as an expression that is false. */
#define REFUSE(answer, ...) (answer_refuse(answer, __VA_ARGS__), false)
#define REFUSE_FOR_MEMORY(answer) REFUSE(answer, HTTP_UNAVAILABLE, "the server is out of memory")

/* {"message": ...}, or NULL if memory runs out. */
char *answer_refusal_body(const struct etsi_answer *answer);

/* Wipes the string, and frees it. Takes NULL. */
void answer_free_body(void *body);

#endif
