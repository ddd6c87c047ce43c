/* libuv 1.44 counts CPUs without regard to the cgroup's quota, so this reads the quota itself. */
#include "daemon/config/cpus.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CGROUPS "/sys/fs/cgroup"

/* The file's first two numbers. One that is missing, or is the word "max", reads as 0. */
static void read_numbers(long long numbers[2], const char *folder, const char *name)
{
    char path[PATH_MAX + 32], text[64] = "", *rest;

    snprintf(path, sizeof path, "%s/%s", folder, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        if (read(file, text, sizeof text - 1) < 0)
            *text = '\0';
        close(file);
    }
    numbers[0] = strtoll(text, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

/* cgroup version 2 has "QUOTA PERIOD" in one file. Version 1 has two files, and -1 for no quota. */
static long long lower_to_quota(long long cpus, const char *folder)
{
    long long both[2], period[2];

    read_numbers(both, folder, "cpu.max");
    if (both[0] <= 0) {
        read_numbers(both, folder, "cpu.cfs_quota_us");
        read_numbers(period, folder, "cpu.cfs_period_us");
        both[1] = period[0];
    }
    if (both[0] <= 0 || both[1] <= 0)
        return cpus;
    long long allowed = (both[0] - 1) / both[1] + 1;
    return allowed < cpus ? allowed : cpus;
}

/* A container without a cgroup namespace sees the host's path of its group, such as /docker/ID/app,
 * but has only its own part of the tree mounted. So leading names are dropped until one exists. */
static void find_group(char folder[PATH_MAX], const char *mount, const char *group)
{
    for (; group && group[1] && !strstr(group, "/.."); group = strchr(group + 1, '/'))
        if (snprintf(folder, PATH_MAX, "%s%s", mount, group) < PATH_MAX && !access(folder, F_OK))
            return;
    snprintf(folder, PATH_MAX, "%s", mount);
}

/* The quota of each ancestor limits the group too, so the smallest one counts. */
static long long lower_to_group(long long cpus, const char *mount, const char *group)
{
    char folder[PATH_MAX];

    for (find_group(folder, mount, group); strlen(folder) >= strlen(mount);
         *strrchr(folder, '/') = '\0')
        cpus = lower_to_quota(cpus, folder);
    return cpus;
}

static bool lists_cpu(const char *controllers)
{
    char list[NAME_MAX + 3];

    snprintf(list, sizeof list, ",%s,", controllers);
    return strstr(list, ",cpu,");
}

/* Each line is ID:CONTROLLERS:GROUP. The line for version 2 names no controllers. */
static long long lower_to_cgroups(long long cpus)
{
    FILE *file = fopen("/proc/self/cgroup", "re");
    char line[PATH_MAX], mount[sizeof CGROUPS + NAME_MAX + 1];

    while (file && fgets(line, sizeof line, file)) {
        char *group = line;

        line[strcspn(line, "\n")] = '\0';
        strsep(&group, ":");
        const char *controllers = strsep(&group, ":");
        if (!group || *group != '/')
            continue;
        if (!*controllers) {
            cpus = lower_to_group(cpus, CGROUPS, group);
        } else if (lists_cpu(controllers)) {
            snprintf(mount, sizeof mount, CGROUPS "/%s", controllers);
            cpus = lower_to_group(cpus, access(mount, F_OK) ? CGROUPS "/cpu" : mount, group);
        }
    }
    if (file)
        fclose(file);
    return cpus;
}

uint32_t cpus_usable(void)
{
    cpu_set_t set;
    long count = sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set)
                                                             : sysconf(_SC_NPROCESSORS_ONLN);

    return (uint32_t)lower_to_cgroups(count < 1 ? 1 : count);
}
