#include "tests/field/driver.h"

#include <string.h>

#include "crypto/base/backend.h"

bool instance_runs_here(const struct instance *instance)
{
    return strstr(instance->name, "_portable") != NULL ||
           backend_choose(strchr(instance->name, '_') + 1) != NULL;
}

const struct operation *find_operation(const char *instance, const char *operation)
{
    for (size_t i = 0; instances[i] != NULL; i++) {
        if (strcmp(instances[i]->name, instance) != 0 || !instance_runs_here(instances[i]))
            continue;
        for (const struct operation *each = instances[i]->operations; each->name != NULL; each++) {
            if (strcmp(each->name, operation) == 0)
                return each;
        }
    }
    return NULL;
}
