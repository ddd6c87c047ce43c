/* The connection between `bench --to`, the client, and `bench --serve`, the server.
 *
 * Each side sends FAR_GREETING, and then frames: the payload's size in four bytes, a type in one,
 * an id in four, and the payload. Numbers are big-endian. Nothing is encrypted, and nothing here is
 * secret: the handshakes protect themselves, and a key is compared by way of a tag. */
#ifndef ISOKEX_CLI_BENCH_FAR_WIRE_H
#define ISOKEX_CLI_BENCH_FAR_WIRE_H

#include <isokex.h>

#define FAR_GREETING "isokex-bench/1\n"
#define FAR_GREETING_BYTES (sizeof FAR_GREETING - 1)
#define FAR_HEADER_BYTES 9
#define FAR_MAX_PAYLOAD 65536
#define FAR_TAG_BYTES 16

/* The context of every handshake. So the server completes none that an application has started, and
 * a tag is never made from a key that protects something. */
#define FAR_CONTEXT "isokex bench"

/* The handshakes under way on one connection. A handshake's id, modulo this, is its slot. The rest
 * of the id tells it from earlier ones in that slot, whose frames may still be on their way. */
#define FAR_SLOTS 4096

/* A payload "of fields" is a row of strings, each of which ends in a NUL. */
enum far_type {
    FAR_HELLO = 1,       /* From the client, first: the fields of enum hello_field. */
    FAR_WELCOME = 2,     /* Its answer, after a ping: the fields of enum welcome_field. */
    FAR_GOODBYE = 3,     /* From the server, last: one field, which says why. */
    FAR_PING = 4,        /* From the client. This and the next two are answered in kind. */
    FAR_START_METER = 5, /* Has the server note its daemon's CPU time. */
    FAR_STOP_METER = 6,  /* The answer has one field: the microseconds since, or "" if unknown. */
    FAR_BEGIN = 7,       /* From the client: a handshake's first message. */
    FAR_MESSAGE = 8,     /* From either: a later one. */
    FAR_CANCEL = 9,      /* From the client, which has given the handshake up. */
    FAR_TAG = 10,        /* From the server, which has the key. */
    FAR_REFUSAL = 11,    /* From the server, whose daemon has refused: one byte, the isokex_code. */
};

enum hello_field {
    HELLO_FLOW,
    HELLO_SERVICE,
    HELLO_CARD, /* Of the client's private daemon. This and the rest are "" for a running one. */
    HELLO_SUITE,
    HELLO_KEY_SPACE,
    HELLO_FIELDS,
};

enum welcome_field {
    WELCOME_NAME,
    WELCOME_SUITES, /* Of the daemon's identities, with a space on both sides of each. */
    WELCOME_CARD,   /* Of the server's private daemon, or "". */
    WELCOME_FIELDS,
};

struct far_frame {
    enum far_type type;
    uint32_t id;
    struct isokex_bytes payload; /* It lasts until the next far_wire_receive or far_wire_await. */
};

struct far_wire {
    int fd;
    bool greeted;        /* The other side's greeting has been read. */
    const char *trouble; /* NULL, or why the connection is of no more use. The first sticks. */
    uint8_t *output;
    size_t output_size, output_room;
    size_t input_start, input_end;
    uint8_t input[FAR_HEADER_BYTES + FAR_MAX_PAYLOAD];
};

/* Takes the socket, which must not block, and queues our greeting. */
void far_wire_open(struct far_wire *wire, int fd, bool greeted);

/* Sends what the socket will take of the queue, and closes it. */
void far_wire_close(struct far_wire *wire);

void far_wire_queue(struct far_wire *wire, enum far_type type, uint32_t id,
                    struct isokex_bytes payload);
void far_wire_queue_fields(struct far_wire *wire, enum far_type type, const char *const fields[],
                           size_t count);

/* Neither blocks. */
void far_wire_flush(struct far_wire *wire);
void far_wire_receive(struct far_wire *wire);

/* What to poll the socket for. */
short far_wire_events(const struct far_wire *wire);

/* The next frame that has been received whole, if there is one. */
bool far_wire_next(struct far_wire *wire, struct far_frame *frame);

/* Sends and receives until there is a frame. False on trouble, which the deadline is too. */
bool far_wire_await(struct far_wire *wire, struct far_frame *frame, uint64_t deadline_ms);

/* Notes the trouble, unless there is some already. Returns false. */
bool far_wire_fail(struct far_wire *wire, const char *trouble);

#define FAR_GIBBERISH "it is not `isokex bench`, or speaks another version"
#define FAR_SILENCE "it did not answer in time"

/* False unless the frame has that type, and starts with `count` fields. Later ones are ignored. */
bool far_frame_fields(const char *fields[], size_t count, const struct far_frame *frame,
                      enum far_type type);

/* A keyed hash, which is equal for equal keys and tells nothing else about them. */
void far_tag(uint8_t tag[FAR_TAG_BYTES], const struct isokex_key *key);

#endif
