/* Finds a set by name. This has a file of its own because it refers to every set: a program that
 * uses one set directly, such as firmware, then links no other. */
#include "crypto/csidh/csidh.h"

#include <string.h>

const struct csidh_set *csidh_set_named(const char *name)
{
    static const struct csidh_set *const sets[] = {&csidh512, &csidh1024, &csidh2048, NULL};
    const struct csidh_set *const *set = sets;

    while (*set != NULL && strcmp(name, (*set)->name) != 0)
        set++;
    return *set;
}
