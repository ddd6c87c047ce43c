#include "tests/field/driver.h"

#include <string.h>

const struct operation *find_operation(const char *instance, const char *operation)
{
    for (size_t i = 0; instances[i] != NULL; i++) {
        if (strcmp(instances[i]->name, instance) != 0)
            continue;
        for (const struct operation *each = instances[i]->operations; each->name != NULL; each++) {
            if (strcmp(each->name, operation) == 0)
                return each;
        }
    }
    return NULL;
}
