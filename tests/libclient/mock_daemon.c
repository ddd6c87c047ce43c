#include "tests/libclient/mock_daemon.h"

#include <malloc.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/frame.h"
#include "proto/unpack.h"
#include "tests/support/unit.h"
#include "tests/support/wrap.h"

#define FOLDER_TEMPLATE "/tmp/isokex-XXXXXX"

const char secret[33] = "a secret of thirty-two bytes....";
struct sockaddr_un address = {.sun_family = AF_UNIX};
static char folder[sizeof FOLDER_TEMPLATE];
isokex *client;
int listener, server;
static struct arena arena;

/* The linker sends the library's allocations through these. */
long allocations_until_failure = -1;
size_t secrets_freed;
WRAP(void *, malloc, size_t size)
{
    void *pointer = allocations_until_failure-- == 0 ? NULL : __real_malloc(size);
    return pointer ? memset(pointer, 0, malloc_usable_size(pointer)) : NULL;
}

WRAP(void *, calloc, size_t count, size_t size)
{
    return __wrap_malloc(count * size);
}

WRAP(void, free, void *pointer)
{
    secrets_freed += pointer && memmem(pointer, malloc_usable_size(pointer), secret, 32);
    __real_free(pointer);
}

bool readable(int fd)
{
    return poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0) == 1;
}

void pump_until(int fd)
{
    for (isokex_process(client); !readable(fd); isokex_process(client)) {
        struct pollfd fds[] = {{isokex_fd(client), isokex_events(client), 0}, {fd, POLLIN, 0}};
        poll(fds, 2, isokex_timeout(client));
    }
}

const Isokex__Request *expect(Isokex__Request__BodyCase body)
{
    uint8_t frame[256];
    size_t size;
    pump_until(server);
    assert_int_equal(read(server, frame, FRAME_HEADER_SIZE), FRAME_HEADER_SIZE);
    assert_int_equal(frame_peek(&size, frame, FRAME_HEADER_SIZE, sizeof frame), FRAME_PARTIAL);
    assert_int_equal(read(server, frame, size), size);
    long saved = allocations_until_failure;
    allocations_until_failure = -1;
    const Isokex__Request *request =
        proto_unpack(&arena, &isokex__request__descriptor, frame, size);
    allocations_until_failure = saved;
    assert_int_equal(request->body_case, body);
    return request;
}

void answer(uint64_t id, Isokex__Response__BodyCase body, void *message)
{
    uint8_t frame[256];
    Isokex__Response response = ISOKEX__RESPONSE__INIT;
    response.id = id;
    response.body_case = body;
    response.done = message;
    frame_pack(frame, &response.base);
    assert_int_equal(write(server, frame, frame_size(&response.base)), frame_size(&response.base));
}

void answer_done(uint64_t id)
{
    answer(id, ISOKEX__RESPONSE__BODY_DONE, &(Isokex__Empty)ISOKEX__EMPTY__INIT);
}

void answer_key(uint64_t id)
{
    Isokex__Key key = ISOKEX__KEY__INIT;
    key.key = (ProtobufCBinaryData){32, (uint8_t *)secret};
    answer(id, ISOKEX__RESPONSE__BODY_KEY, &key);
}

void answer_step(uint64_t id, uint64_t handle)
{
    Isokex__Step step = ISOKEX__STEP__INIT;
    step.handle = handle;
    step.message = (ProtobufCBinaryData){2, (uint8_t *)"M1"};
    answer(id, ISOKEX__RESPONSE__BODY_STEP, &step);
}

void greet_with(Isokex__HelloReply hello)
{
    if (server >= 0)
        close(server);
    pump_until(listener);
    server = accept(listener, NULL, NULL);
    hello.version = 1;
    answer(expect(ISOKEX__REQUEST__BODY_HELLO)->id, ISOKEX__RESPONSE__BODY_HELLO, &hello);
}

void greet(uint32_t max_in_flight)
{
    greet_with(*MESSAGE(HelloReply, hello_reply, .max_in_flight = max_in_flight,
                        .watches_are_extra = true));
}

void start_listening(void)
{
    listener = socket(AF_UNIX, SOCK_STREAM, 0);
    assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(listener, 8), 0);
}

int mock_start(void **state)
{
    (void)state;
    server = -1;
    assert_non_null(mkdtemp(memcpy(folder, FOLDER_TEMPLATE, sizeof folder)));
    snprintf(address.sun_path, sizeof address.sun_path, "%s/socket", folder);
    start_listening();
    client = isokex_open(address.sun_path);
    isokex_set_patience(client, 100000);
    return 0;
}

int mock_stop(void **state)
{
    (void)state;
    isokex_close(client);
    close(server);
    close(listener);
    unlink(address.sun_path);
    rmdir(folder);
    arena_clear(&arena);
    return (int)secrets_freed;
}

void expect_end(isokex_call *call, enum isokex_code code)
{
    assert_int_equal(isokex_wait(call), code);
    assert_int_equal(isokex_error(call)[0] == '\0', code == ISOKEX_OK);
    isokex_free(call);
}
