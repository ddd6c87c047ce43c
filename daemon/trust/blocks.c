#include "daemon/trust/blocks.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "daemon/trust/folder.h"
#include "daemon/trust/host.h"
#include "daemon/trust/observers.h"
#include "daemon/trust/peers.h"
#include "daemon/util/log.h"

struct folded_name {
    char text[NAME_MAX_LENGTH + 1];
};

struct block {
    struct folded_name name;
    uint64_t request; /* The last `peer block` of this name. 0 if the file gave it. */
    struct list link;
    struct table_node by_name;
};

struct blocks {
    struct list all;
    struct table by_name;
    uint64_t last_request; /* Numbers `peer block` and `peer unblock` as they arrive. */
    bool unsaved;
};

struct block_change {
    struct change change;
    struct folded_name name;
    uint64_t request;
};

struct blocks *blocks_new(void)
{
    return calloc(1, sizeof(struct blocks));
}

void blocks_free(struct blocks *blocks)
{
    if (!blocks)
        return;
    list_for_each_entry(struct block, block, &blocks->all, link)
        free(block);
    table_free(&blocks->by_name);
    free(blocks);
}

static struct folded_name fold(const char *name, size_t size)
{
    struct folded_name folded = {""};

    for (size_t i = 0; i < size && i < NAME_MAX_LENGTH; i++)
        folded.text[i] = (char)tolower((unsigned char)name[i]);
    return folded;
}

static struct block *find(const struct host *host, const struct folded_name *name)
{
    return TABLE_FIND(&host->blocks->by_name, struct block, by_name, name, name->text,
                      strlen(name->text) + 1);
}

static struct block *add(struct host *host, const struct folded_name *name)
{
    struct block *block = calloc(1, sizeof *block);

    if (block) {
        block->name = *name;
        list_append(&host->blocks->all, &block->link);
        table_insert(&host->blocks->by_name, &block->by_name,
                     table_hash(name->text, strlen(name->text) + 1));
    }
    return block;
}

size_t blocks_count(const struct host *host)
{
    return host->blocks->by_name.count;
}

bool blocks_contain(const struct host *host, const char *name)
{
    if (!blocks_count(host) || strlen(name) > NAME_MAX_LENGTH)
        return false;
    struct folded_name folded = fold(name, strlen(name));
    return find(host, &folded) != NULL;
}

bool blocks_check(const struct host *host, const char *name, struct error *error)
{
    return !blocks_contain(host, name) ||
           FAIL(error, ERROR_CODE(DENIED),
                "\"%s\" is blocked on this host; to undo that, run: isokex peer unblock %s", name,
                name);
}

const char *blocks_next(const struct host *host, const char *previous)
{
    const struct list *all = &host->blocks->all;
    const struct block *next =
        list_entry_after(all, previous ? &container_of(previous, struct block, name)->link : all,
                         offsetof(struct block, link));

    return next ? next->name.text : NULL;
}

/* ---- The file ---- */

/* NULL, or why the line cannot stand in the file. */
static const char *find_flaw(const struct host *host, const char *line, size_t size)
{
    struct folded_name name = fold(line, size);

    if (!name_is_valid(line, size) || memcmp(name.text, line, size) != 0)
        return "a line is not a name in lower case";
    if (find(host, &name))
        return "it holds a name twice";
    return blocks_count(host) == MAX_BLOCKS ? "it holds too many names" : NULL;
}

bool blocks_parse(void *context, const char *file_name, struct span body, struct error *error)
{
    struct host *host = context;

    while (body.size) {
        const char *line = (const char *)body.bytes, *end = memchr(line, '\n', body.size);
        size_t size = end ? (size_t)(end - line) : 0;
        const char *flaw = end ? find_flaw(host, line, size) : "a name is cut short";
        struct folded_name name = fold(line, size);

        if (flaw)
            return state_damaged(&host->state, file_name, STATE_BLOCKS, flaw, error);
        if (!add(host, &name))
            return error_no_memory(error);
        span_take(&body, size + 1);
    }
    return true;
}

bool blocks_load(struct host *host, struct error *error)
{
    return state_load(&host->state, BLOCKS_FILE, STATE_BLOCKS, blocks_parse, host, error);
}

/* For a step: writes every block but `lifted`, which may be NULL. With none, deletes the file. */
static bool write_file(struct change *change, const struct block *lifted, change_step *next)
{
    struct blocks *blocks = change->host->blocks;
    size_t count = blocks->by_name.count - (lifted != NULL);

    if (count && !state_reserve(&change->file, state_room_for(count, sizeof(struct folded_name)),
                                &change->error))
        return false;
    list_for_each_entry(const struct block, block, &blocks->all, link) {
        if (block != lifted) {
            state_append(&change->file, block->name.text, strlen(block->name.text));
            state_append(&change->file, "\n", 1);
        }
    }
    blocks->unsaved = false;
    return folder_write(change, BLOCKS_FILE, STATE_BLOCKS, next);
}

static bool was_written(struct change *change)
{
    change->host->blocks->unsaved |= !change->worked;
    return folder_written(change);
}

static bool store_again(struct change *change)
{
    return write_file(change, NULL, was_written);
}

void blocks_outdate(struct host *host)
{
    host->blocks->unsaved = true;
}

void blocks_save(struct host *host)
{
    struct change *change =
        host->blocks->unsaved ? change_new(host, sizeof *change, NULL, NULL) : NULL;

    if (change)
        change_queue(change, store_again);
}

/* ---- Blocking and unblocking ---- */

static struct block_change *new_change(struct host *host, const struct change_client *client,
                                       const struct folded_name *name)
{
    struct block_change *self = change_new(host, sizeof *self, client, NULL);

    if (self) {
        self->name = *name;
        self->request = host->blocks->last_request;
    }
    return self;
}

static bool read_name(struct folded_name *name, const char *text, struct error *error)
{
    struct fault fault;

    *name = fold(text, strlen(text));
    return name_check(span_of_text(text), &fault) || error_from_fault(error, &fault);
}

static void audit(uid_t uid, const char *action, const struct block *block)
{
    log_write(NULL, LOG_LEVEL_AUDIT, "change action=%s uid=%u name=\"%s\"", action, uid,
              block->name.text);
}

static void revoke_name(struct host *host, const char *name)
{
    for (const struct peer *peer = NULL; (peer = peers_next(host, peer));)
        if (strcasecmp(peer->card->name, name) == 0 && peers_find(host, peer->card->name) == peer)
            observers_tell_revoked(host, peer->card->name);
    observers_tell_change(host);
}

/* Rewords the error of a block that is in force, and could not be stored. Returns false. */
static bool admit_unsaved(struct error *error, const struct folded_name *name)
{
    char *unchanged = strstr(error->text, STATE_UNCHANGED);

    if (unchanged)
        *unchanged = '\0';
    error_prefix(error,
                 "\"%s\" is blocked, but a restart would undo that until the daemon, which keeps "
                 "trying, has stored it: ",
                 name->text);
    return false;
}

static bool end_block(struct change *change)
{
    return was_written(change)
               ? change_reply(change, (struct change_result){0})
               : admit_unsaved(&change->error, &((struct block_change *)change)->name);
}

/* An earlier change may have stored this block already, along with its own. */
static bool store_block(struct change *change)
{
    if (!change->host->blocks->unsaved)
        return change_reply(change, (struct change_result){0});
    return write_file(change, NULL, end_block) ||
           admit_unsaved(&change->error, &((struct block_change *)change)->name);
}

bool peer_block(struct host *host, const struct change_client *client, const char *name,
                struct error *error)
{
    struct folded_name folded;

    if (!read_name(&folded, name, error))
        return false;
    struct block *block = find(host, &folded);
    if (!block) {
        if (blocks_count(host) == MAX_BLOCKS)
            return FAIL(error, ERROR_CODE(LIMIT),
                        "this host has its limit of %d blocked names; unblock some that neither "
                        "the roster nor an authority vouches for",
                        MAX_BLOCKS);
        if (!(block = add(host, &folded)))
            return error_no_memory(error);
        audit(client->uid, "peer-block", block);
        revoke_name(host, folded.text);
    }
    block->request = ++host->blocks->last_request;
    /* Even for a name that was blocked: an unblock may be writing the file without it just now. */
    blocks_outdate(host);

    struct block_change *self = new_change(host, client, &folded);
    if (!self)
        return error_no_memory(error) || admit_unsaved(error, &folded);
    change_queue(&self->change, store_block);
    return true;
}

/* NULL if the name is not blocked, or was blocked again after this request arrived. */
static struct block *find_lifted(const struct change *change)
{
    const struct block_change *self = (const struct block_change *)change;
    struct block *block = find(change->host, &self->name);

    return block && block->request < self->request ? block : NULL;
}

static bool lift(struct change *change)
{
    struct block *block = find_lifted(change);

    if (!was_written(change))
        return false;
    if (block) {
        audit(change->client.uid, "peer-unblock", block);
        list_remove(&block->link);
        table_remove(&change->host->blocks->by_name, &block->by_name);
        free(block);
        observers_tell_change(change->host);
    }
    return change_reply(change, (struct change_result){0});
}

static bool store_unblock(struct change *change)
{
    const struct block *block = find_lifted(change);

    return block ? write_file(change, block, lift)
                 : change_reply(change, (struct change_result){0});
}

bool peer_unblock(struct host *host, const struct change_client *client, const char *name,
                  struct error *error)
{
    struct folded_name folded;

    if (!read_name(&folded, name, error))
        return false;
    host->blocks->last_request++;

    struct block_change *self = new_change(host, client, &folded);
    if (!self)
        return error_no_memory(error);
    change_queue(&self->change, store_unblock);
    return true;
}
