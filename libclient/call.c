#include "libclient/call.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/utf8.h"
#include "libclient/client.h"
#include "libclient/request.h"
#include "proto/unpack.h"

/* A watch that nobody reads keeps only its latest events. */
#define MAX_UNREAD 256

/* A request that needs a link gets this much longer, so that the daemon times out first: its error
 * says why the peer could not be reached. */
#define LINK_GRACE_MS 1000

isokex_call *call_new(isokex *client, Isokex__Response__BodyCase expected)
{
    isokex_call *call = client ? calloc(1, sizeof *call) : NULL;
    if (!call)
        return NULL;
    call->client = client;
    call->expected = expected;
    call->deadline = NEVER;
    call->code = ISOKEX_PENDING;
    STAILQ_INIT(&call->unread);
    TAILQ_INSERT_TAIL(&client->all, call, all_link);
    return call;
}

static struct call_list *list_of(const isokex_call *call)
{
    if (call->state == CALL_QUEUED)
        return &call->client->queue;
    if (call->state == CALL_SENT || call->state == CALL_WATCHING)
        return &call->client->sent[call->id % ID_BUCKETS];
    return NULL;
}

static void drop_frame(isokex_call *call)
{
    if (call->frame)
        explicit_bzero(call->frame, call->frame_size);
    free(call->frame);
    call->frame = NULL;
}

void call_set_state(isokex_call *call, enum call_state state)
{
    struct call_list *list = list_of(call);
    if (list) {
        TAILQ_REMOVE(list, call, state_link);
        call->client->watch_count -= call->state == CALL_WATCHING;
    }
    if (state == CALL_WATCHING)
        call->client->watch_count++;
    /* A parked watch's deadline says when to ask the daemon again. If it stayed set, it would later
     * be taken for the expiry of a key or a grant. */
    if (call->state == CALL_PARKED)
        call->deadline = NEVER;
    call->state = state;
    list = list_of(call);
    if (list && call->ends_watch)
        TAILQ_INSERT_HEAD(list, call, state_link);
    else if (list)
        TAILQ_INSERT_TAIL(list, call, state_link);
    if (state == CALL_IDLE) {
        call->deadline = NEVER;
        drop_frame(call);
    }
}

void call_set_deadline(isokex_call *call, uint64_t deadline)
{
    call->deadline = deadline;
    if (deadline < call->client->next_deadline)
        call->client->next_deadline = deadline;
}

/* On failure, fails the call. */
static bool pack(isokex_call *call, Isokex__Request *request)
{
    request->id = call->id = ++call->client->last_id;
    call->frame_size = frame_size(&request->base);
    if (call->frame_size == 0)
        return call_fail(call, ISOKEX_LIMIT,
                         "the request is larger than the daemon's limit of 64 KiB");
    call->frame = malloc(call->frame_size);
    if (!call->frame)
        return call_fail(call, ISOKEX_NO_MEMORY, "%s", isokex_error(NULL));
    frame_pack(call->frame, &request->base);
    /* On invalid text the daemon would close the connection, which would fail every other call. */
    return proto_has_valid_text(request->base.descriptor, call->frame + FRAME_HEADER_SIZE,
                                call->frame_size - FRAME_HEADER_SIZE) ||
           call_fail(call, ISOKEX_INVALID, "a name or another string is not valid UTF-8");
}

void call_submit(isokex_call *call, Isokex__Request *request)
{
    if (!pack(call, request))
        return;
    isokex *client = call->client;
    call->queued_at = clock_now_ms();
    client->retry_at = 0;
    call_set_state(call, CALL_QUEUED);
    if (call->is_watch)
        return;
    bool over_link = request->body_case == ISOKEX__REQUEST__BODY_KEY_NEW ||
                     request->body_case == ISOKEX__REQUEST__BODY_KEYS_NEW ||
                     request->body_case == ISOKEX__REQUEST__BODY_PING;
    uint64_t timeout = call->timeout_ms ? call->timeout_ms : client->timeout_ms;
    call_set_deadline(call, call->queued_at + timeout + (over_link ? LINK_GRACE_MS : 0));
}

static void destroy(isokex_call *call)
{
    call_set_state(call, CALL_IDLE);
    while (call_take_result(call))
        continue;
    reply_free(call->reply);
    if (call->client)
        TAILQ_REMOVE(&call->client->all, call, all_link);
    free(call->watch.problem);
    free(call->watch.cards);
    free(call);
}

void call_send_detached(isokex *client, Isokex__Request *request)
{
    isokex_call *call = client->greeted ? call_new(client, ISOKEX__RESPONSE__BODY_DONE) : NULL;
    if (!call)
        return;
    call->detached = true;
    call->ends_watch = request->body_case == ISOKEX__REQUEST__BODY_UNWATCH;
    if (pack(call, request))
        call_set_state(call, CALL_QUEUED);
    else
        destroy(call);
}

static void cancel_handle(isokex *client, uint64_t handle)
{
    call_send_detached(client, REQUEST(CANCEL, cancel, MESSAGE(Cancel, cancel, .handle = handle)));
}

/* Tells the daemon to end the call's handshake or watch, if it has one, and makes the call idle. */
static void withdraw(isokex_call *call)
{
    if (call->handle)
        cancel_handle(call->client, call->handle);
    if (call->is_watch && (call->state == CALL_SENT || call->state == CALL_WATCHING)) {
        call_send_detached(call->client,
                           REQUEST(UNWATCH, unwatch, MESSAGE(Unwatch, unwatch, .watch = call->id)));
    }
    call->handle = 0;
    call->bound = false;
    call_set_state(call, CALL_IDLE);
}

void isokex_free(isokex_call *call)
{
    if (!call)
        return;
    withdraw(call);
    destroy(call);
}

static void update_ready(isokex_call *call)
{
    bool ready = call->unread_count > 0 || call->failure != ISOKEX_OK;
    if (call->client && ready && !call->ready)
        TAILQ_INSERT_TAIL(&call->client->ready, call, ready_link);
    if (call->client && !ready && call->ready)
        TAILQ_REMOVE(&call->client->ready, call, ready_link);
    call->ready = ready;
}

static struct reply *pop_unread(isokex_call *call)
{
    struct reply *reply = STAILQ_FIRST(&call->unread);
    if (reply) {
        STAILQ_REMOVE_HEAD(&call->unread, link);
        call->unread_count--;
    }
    return reply;
}

void call_deliver(isokex_call *call, struct reply *reply)
{
    if (call->unread_count == MAX_UNREAD)
        reply_free(pop_unread(call));
    STAILQ_INSERT_TAIL(&call->unread, reply, link);
    call->unread_count++;
    update_ready(call);
}

bool call_fail(isokex_call *call, enum isokex_code code, const char *format, ...)
{
    watch_expire(call);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(call->error, sizeof call->error, format, arguments);
    va_end(arguments);
    utf8_repair(call->error);
    withdraw(call);
    call->failure = code;
    update_ready(call);
    return false;
}

bool call_take_result(isokex_call *call)
{
    if (!call->ready)
        return false;
    reply_free(call->reply);
    call->reply = pop_unread(call);
    call->code = call->reply ? ISOKEX_OK : call->failure;
    if (!call->reply)
        call->failure = ISOKEX_OK;
    update_ready(call);
    return true;
}

static isokex_call *find_sent(isokex *client, uint64_t id)
{
    isokex_call *call;
    TAILQ_FOREACH(call, &client->sent[id % ID_BUCKETS], state_link)
    if (call->id == id)
        break;
    return call;
}

static bool answers(const struct reply *reply, const isokex_call *call)
{
    if (call->expected == ISOKEX__RESPONSE__BODY_KEYS && reply->batch_size != call->batch_size)
        return false;
    for (size_t i = 0; call->key_length && i < reply->batch_size; i++)
        if (reply->batch[i].secret.size != call->key_length)
            return false;
    if (call->key_length && reply->key.secret.data && reply->key.secret.size != call->key_length)
        return false;
    if (call->state == CALL_WATCHING && !watch_is_of_grant(call))
        return reply->response->body_case == ISOKEX__RESPONSE__BODY_EVENT;
    return reply->response->body_case == call->expected;
}

/* A daemon that does not know labels makes the keys without one, and so returns none. */
static bool lacks_label(const struct reply *reply)
{
    const struct isokex_key *key = reply->batch_size ? reply->batch : &reply->key;
    return key->label[0] == '\0';
}

static uint64_t handle_in(const Isokex__Response *response)
{
    return response->body_case == ISOKEX__RESPONSE__BODY_STEP ? response->step->handle : 0;
}

void call_dispatch(isokex *client, struct reply *reply)
{
    const Isokex__Response *response = reply->response;
    isokex_call *call = find_sent(client, response->id);
    bool is_error = response->body_case == ISOKEX__RESPONSE__BODY_ERROR;
    bool in_stream = response->body_case == ISOKEX__RESPONSE__BODY_EVENT ||
                     (call && call->state == CALL_WATCHING);
    if (!in_stream && client->in_flight > 0)
        client->in_flight--;

    if (!call) {
        /* The call timed out or was freed, so nobody will finish a handshake that it began. */
        if (handle_in(response))
            cancel_handle(client, handle_in(response));
    } else if (call->detached) {
        destroy(call);
    } else if (!is_error && !answers(reply, call)) {
        call_fail(call, ISOKEX_PROTOCOL, "the daemon's answer does not fit the request");
    } else if (!is_error && call->labelled && lacks_label(reply)) {
        call_fail(call, ISOKEX_UNSUPPORTED, "the daemon is too old for labels; upgrade isokexd");
    } else if (call->is_watch) {
        watch_receive(call, reply);
        return;
    } else if (is_error) {
        /* After BUSY the daemon may still hold the handshake, so call_fail() cancels it. */
        if (reply_error_code(reply) != ISOKEX_BUSY)
            call->handle = 0;
        /* A caller may use the position as an index into its ids. */
        if (response->error->position <= call->batch_size)
            call->error_position = response->error->position;
        call_fail(call, reply_error_code(reply), "%s", response->error->message);
    } else {
        call->handle = handle_in(response);
        call->bound = false;
        call_set_state(call, CALL_IDLE);
        call_deliver(call, reply);
        return;
    }
    reply_free(reply);
}

void isokex_set_data(isokex_call *call, void *data)
{
    if (call)
        call->data = data;
}

void *isokex_data(const isokex_call *call)
{
    return call ? call->data : NULL;
}
