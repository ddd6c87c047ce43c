#include "daemon/trust/observers.h"

#include <stdlib.h>

#include "daemon/trust/endorsed.h"
#include "daemon/trust/health.h"
#include "daemon/trust/reload.h"

struct observers {
    struct list all;
    uint64_t generation, told_generation;
};

struct observers *observers_new(void)
{
    return calloc(1, sizeof(struct observers));
}

void observers_add(struct host *host, struct host_observer *observer)
{
    list_prepend(&host->observers->all, &observer->link);
}

uint64_t host_generation(const struct host *host)
{
    return host->observers->generation;
}

void observers_note_change(struct host *host)
{
    host->observers->generation++;
}

void observers_catch_up(struct host *host)
{
    if (host->observers->told_generation != host->observers->generation)
        observers_tell_change(host);
}

void observers_tell_change(struct host *host)
{
    endorsed_review(host);
    host->observers->told_generation = ++host->observers->generation;
    health_forget_counts(host);
    list_for_each_entry(struct host_observer, observer, &host->observers->all, link)
        observer->changed(observer->owner);
    reloads_answer(host);
}

void observers_tell_revoked(struct host *host, const char *name)
{
    list_for_each_entry(struct host_observer, observer, &host->observers->all, link)
        if (observer->peer_revoked)
            observer->peer_revoked(observer->owner, name);
}

void observers_tell_met(struct host *host, const char *name)
{
    list_for_each_entry(struct host_observer, observer, &host->observers->all, link)
        if (observer->peer_met)
            observer->peer_met(observer->owner, name);
}

bool observers_use_peer(const struct host *host, const char *name)
{
    list_for_each_entry(struct host_observer, observer, &host->observers->all, link)
        if (observer->uses_peer && observer->uses_peer(observer->owner, name))
            return true;
    return false;
}
