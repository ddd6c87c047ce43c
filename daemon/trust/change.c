#include "daemon/trust/change.h"

#include <stdlib.h>

#include "daemon/trust/host.h"

struct changes {
    struct list waiting;
    struct change *current;
};

struct changes *changes_new(void)
{
    return calloc(1, sizeof(struct changes));
}

bool changes_are_busy(const struct host *host)
{
    return host->changes->current != NULL;
}

static void change_free(struct change *change)
{
    if (change->clear)
        change->clear(change);
    state_file_free(&change->file);
    free(change);
}

bool change_reply(struct change *change, struct change_result result)
{
    result.host = change->host;
    result.context = change->client.context;
    if (change->client.request)
        change->client.reply(change->client.request, &result);
    return true;
}

void change_fail(struct change *change)
{
    if (change->client.request)
        change->client.refuse(change->client.request, &change->error);
    change_free(change);
}

void change_abandon(void *abandoned)
{
    struct change *change = abandoned;

    change->client.request = NULL;
    if (change->paused)
        change_free(change);
}

void *change_new(struct host *host, size_t size, const struct change_client *client,
                 void (*clear)(struct change *change))
{
    struct change *change = calloc(1, size);

    if (!change)
        return NULL;
    *change = (struct change){.host = host, .clear = clear, .paused = true};
    if (client) {
        change->client = *client;
        client->wait(client->request, change);
    }
    return change;
}

static void take_step(struct changes *changes)
{
    struct change *change = changes->current;

    bool ok = change->next(change);
    if (change->host->change_thread.running)
        return;
    changes->current = NULL;
    if (!ok)
        change_fail(change);
    else if (!change->paused && list_empty(&change->link))
        change_free(change);
}

static void run_queue(struct changes *changes)
{
    while (!changes->current && !list_empty(&changes->waiting)) {
        changes->current = container_of(list_pop(&changes->waiting), struct change, link);
        take_step(changes);
    }
}

static void enqueue(struct change *change, change_step *first, bool urgent)
{
    change->next = first;
    change->paused = false;
    (urgent ? list_prepend : list_append)(&change->host->changes->waiting, &change->link);
    run_queue(change->host->changes);
}

void change_queue(struct change *change, change_step *first)
{
    enqueue(change, first, false);
}

void change_queue_urgently(struct change *change, change_step *first)
{
    enqueue(change, first, true);
}

static void do_work(void *data)
{
    struct change *change = data;

    change->worked = change->work(change);
}

static void on_worked(void *data)
{
    struct changes *changes = ((struct change *)data)->host->changes;

    take_step(changes);
    run_queue(changes);
}

bool change_run(struct change *change, change_step *work, change_step *next)
{
    change->work = work;
    change->next = next;
    background_start(&change->host->change_thread, do_work, on_worked, change);
    return true;
}

void change_pause(struct change *change)
{
    change->paused = true;
}
