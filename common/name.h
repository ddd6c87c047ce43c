/* The names of hosts and of services. */
#ifndef ISOKEX_COMMON_NAME_H
#define ISOKEX_COMMON_NAME_H

#include <stdbool.h>
#include <stddef.h>

#define NAME_MAX_LENGTH 63
#define NAME_PATTERN_MAX_LENGTH 127         /* Of a shell pattern of names, such as "web-*". */
#define NAME_CHARACTERS "A-Z a-z 0-9 . _ -" /* For messages. */

static inline bool name_is_valid(const char *name, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        char c = name[i];
        if (!(c >= 'a' && c <= 'z') && !(c >= 'A' && c <= 'Z') && !(c >= '0' && c <= '9') &&
            c != '.' && c != '_' && c != '-')
            return false;
    }
    return size >= 1 && size <= NAME_MAX_LENGTH;
}

#endif
