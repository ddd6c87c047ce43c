/* What the parts of the daemon have to say to `health`. */
#ifndef ISOKEX_UTIL_FINDINGS_H
#define ISOKEX_UTIL_FINDINGS_H

#include "daemon/util/error.h"

#include <stddef.h>

#define MAX_FINDINGS 16

struct finding_list {
    size_t count;
    struct error sentences[MAX_FINDINGS];
};

/* Starts zeroed. A problem makes `health` fail. A warning needs a person's attention, but taking
 * this host out of service would not help. */
struct findings {
    struct finding_list problems, warnings;
};

/* Add one sentence for each kind of trouble, not for each case, as a full list drops the rest. */
#define findings_add(list, ...)                                                                    \
    do {                                                                                           \
        if ((list)->count < MAX_FINDINGS)                                                          \
            error_set(&(list)->sentences[(list)->count++], 0, __VA_ARGS__);                        \
    } while (0)

#endif
