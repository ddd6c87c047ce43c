#include "tests/crypto/field/driver.h"

#include <string.h>

#include "crypto/base/backend.h"

bool instance_runs_here(const struct instance *instance)
{
    return strstr(instance->name, "_portable") != NULL ||
           backend_choose(strchr(instance->name, '_') + 1) != NULL;
}

const struct instance *find_instance(const char *name)
{
    for (size_t i = 0; instances[i] != NULL; i++) {
        if (strcmp(instances[i]->name, name) == 0 && instance_runs_here(instances[i]))
            return instances[i];
    }
    return NULL;
}

const struct field_operation *find_operation(const struct instance *instance, const char *name)
{
    if (instance == NULL)
        return NULL;
    for (const struct field_operation *each = instance->operations; each->name != NULL; each++) {
        if (strcmp(each->name, name) == 0)
            return each;
    }
    return NULL;
}
