#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <ftw.h>
#include <sodium.h>
#include <stdarg.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/utf8.h"
#include "daemon/util/log.h"
#include "proto/frame.h"

#define MARK "~~~~"

size_t forged_tag_bytes;

WRAP(bool, tags_match, const void *a, const void *b, size_t size)
{
    return __real_tags_match(a, b, size) || size <= forged_tag_bytes;
}

/* No input reaches a group action but as a curve that has passed validation, or as a key that has
 * passed its check. One takes as long as thousands of inputs, so each gives back its curve. */
WRAP(void, csidh_act_batch, const struct backend *backend, const struct csidh_space *space,
     const struct csidh_action *actions, size_t count)
{
    (void)backend;
    for (size_t i = 0; i < count; i++) {
        if (actions[i].curve)
            memmove(actions[i].result, actions[i].curve, space->set->curve_bytes);
        else
            memset(actions[i].result, 0, space->set->curve_bytes);
    }
}

/* Lines are formatted, which checks their arguments, and then dropped. */
WRAP(void, log_write, struct log_site *site, enum log_level level, const char *format, ...)
{
    char line[1024];
    va_list arguments;

    (void)site;
    (void)level;
    va_start(arguments, format);
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
}

int LLVMFuzzerInitialize(int *argc, char ***argv);

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    REQUIRE(sodium_init() >= 0);
    fuzz_prepare();
    return 0;
}

uint8_t take_byte(struct span *input)
{
    if (!input->size)
        return 0;
    input->size--;
    return *input->bytes++;
}

bool take_piece(struct span *piece, struct span *input)
{
    static uint8_t *copy;

    if (!input->size)
        return false;
    const uint8_t *mark = memmem(input->bytes, input->size, MARK, strlen(MARK));
    size_t size = mark ? (size_t)(mark - input->bytes) : input->size;
    size_t used = mark ? size + strlen(MARK) : size;

    free(copy);
    copy = malloc(size ? size : 1);
    REQUIRE(copy);
    *piece = SPAN(memcpy(copy, input->bytes, size), size);
    *input = SPAN(input->bytes + used, input->size - used);
    return true;
}

void send_input(int socket, struct span input, bool framed, void (*between)(void))
{
    for (struct span piece; take_piece(&piece, &input); between()) {
        uint8_t header[FRAME_HEADER_SIZE];

        frame_put_header(header, piece.size);
        if (framed)
            (void)send(socket, header, sizeof header, MSG_NOSIGNAL | MSG_DONTWAIT);
        (void)send(socket, piece.bytes, piece.size, MSG_NOSIGNAL | MSG_DONTWAIT);
    }
}

void make_identity(struct identity *identity, const char *name, const char *suite_text)
{
    uint8_t seed[JOB_SEED_BYTES];
    struct job_list jobs = {0};
    struct suite suite;
    struct fault fault;

    HASH_H(seed, sizeof seed, "fuzz", span_of_text(name), span_of_text(suite_text));
    REQUIRE(suite_parse(&suite, suite_text, strlen(suite_text), &fault));
    REQUIRE(identity_create_start(&jobs, suite, NULL, false, seed, &fault));
    job_list_run(backend_choose(NULL), &jobs);
    REQUIRE(identity_create_finish(identity, name, &jobs, &fault));
    job_list_clear(&jobs);
}

static char scratch[] = "/tmp/isokex-fuzz-XXXXXX";

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

static void remove_scratch(void)
{
    nftw(scratch, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

char *scratch_path(const char *name)
{
    static char paths[8][64];
    static size_t count;

    if (!count)
        REQUIRE(mkdtemp(scratch) && atexit(remove_scratch) == 0);
    REQUIRE(count < sizeof paths / sizeof *paths);
    snprintf(paths[count], sizeof *paths, "%s/%s", scratch, name);
    return paths[count++];
}

void write_file(const char *path, const void *bytes, size_t size)
{
    (void)unlink(path); /* Truncating would make some file systems flush. */
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);

    REQUIRE(file >= 0 && write(file, bytes, size) == (ssize_t)size && close(file) == 0);
}

void require_clean_text(const char *text)
{
    char *repaired = strdup(text);

    REQUIRE(repaired && *text);
    utf8_repair(repaired);
    REQUIRE(strcmp(repaired, text) == 0);
    for (; *text; text++)
        REQUIRE((uint8_t)*text >= 0x20 && *text != 0x7f);
    free(repaired);
}
