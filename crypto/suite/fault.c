#include "crypto/suite/fault.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool fault_set(struct fault *fault, enum fault_code code, const char *format, ...)
{
    va_list arguments;

    fault->code = code;
    va_start(arguments, format);
    (void)vsnprintf(fault->text, sizeof fault->text, format, arguments);
    va_end(arguments);
    return false;
}

bool fault_no_memory(struct fault *fault)
{
    return fault_set(fault, FAULT_NO_MEMORY, "out of memory");
}

void fault_add_word(struct fault *fault, const char *word)
{
    size_t used = strlen(fault->text);

    (void)snprintf(fault->text + used, sizeof fault->text - used, " %s", word);
}

bool fault_unless_size(struct fault *fault, size_t size, size_t wanted, const char *noun,
                       const char *scheme)
{
    return size == wanted ||
           fault_set(fault, FAULT_INVALID, "the %s has %zu bytes, but one of %s has %zu", noun,
                     size, scheme, wanted);
}

struct quoted fault_quote(const char *text, size_t size)
{
    struct quoted quoted = {{0}};
    const size_t room = sizeof quoted.text - sizeof "...";

    for (size_t i = 0; i < size && i < room; i++) {
        bool plain = text[i] >= ' ' && text[i] <= '~' && text[i] != '"' && text[i] != '\\';
        quoted.text[i] = (char)(plain ? text[i] : '?');
    }
    if (size > room)
        memcpy(quoted.text + room, "...", sizeof "...");
    return quoted;
}
