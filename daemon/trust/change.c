#include "daemon/trust/internal.h"

#include <stdlib.h>

void change_free(struct change *change)
{
    if (change->clear)
        change->clear(change);
    state_file_free(&change->file);
    free(change);
}

void change_fail(struct change *change)
{
    if (change->request)
        request_refuse(change->request, &change->error);
    change_free(change);
}

static void on_client_gone(void *owner)
{
    struct change *change = owner;

    change->request = NULL;
    if (change->paused)
        change_free(change);
}

void *change_new(struct host *host, size_t size, struct request *request,
                 void (*clear)(struct change *change))
{
    struct change *change = calloc(1, size);

    if (!change)
        return NULL;
    *change = (struct change){.host = host, .request = request, .clear = clear, .paused = true};
    list_init(&change->link);
    if (request) {
        change->uid = request_caller(request)->uid;
        request_defer(request, on_client_gone, change);
    }
    return change;
}

static void take_step(struct changes *changes)
{
    struct change *change = changes->current;

    bool ok = change->next(change);
    if (changes->errand.running)
        return;
    changes->current = NULL;
    if (!ok)
        change_fail(change);
    else if (!change->paused && list_empty(&change->link))
        change_free(change);
}

static void take_turns(struct changes *changes)
{
    while (!changes->current && !list_empty(&changes->waiting)) {
        changes->current = container_of(list_pop(&changes->waiting), struct change, link);
        take_step(changes);
    }
}

static void queue_before(struct list *place, struct change *change, change_step *first)
{
    change->next = first;
    change->paused = false;
    list_append(place, &change->link);
    take_turns(&change->host->changes);
}

void change_queue(struct change *change, change_step *first)
{
    queue_before(&change->host->changes.waiting, change, first);
}

void change_queue_urgently(struct change *change, change_step *first)
{
    queue_before(change->host->changes.waiting.next, change, first);
}

static void do_work(void *data)
{
    struct change *change = data;

    change->worked = change->work(change);
}

static void on_worked(void *data)
{
    struct changes *changes = &((struct change *)data)->host->changes;

    take_step(changes);
    take_turns(changes);
}

bool change_run(struct change *change, change_step *work, change_step *next)
{
    change->work = work;
    change->next = next;
    errand_start(&change->host->changes.errand, do_work, on_worked, change);
    return true;
}

void change_pause(struct change *change)
{
    change->paused = true;
}
