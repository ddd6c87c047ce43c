#include "daemon/util/log_queue.h"

#include "common/clock.h"
#include "common/list.h"
#include "daemon/util/thread.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define WRITER_STACK_BYTES ((size_t)128 << 10)

/* Vital lines are those without a rate limit. Their room holds the changes of a whole roster. */
#define LEVEL_ROOM_BYTES ((size_t)1 << 20)
#define VITAL_ROOM_BYTES ((size_t)4 << 20)
#define VITAL (LOG_LEVEL_DEBUG + 1)

/* A caller waits for its line to be written, so that the line comes before the reply to a request
 * and survives a crash. All callers together wait at most this long in each second. */
#define WAIT_NS (SECOND_NS / 50)

/* When the daemon stops: how long it waits for a reader that takes nothing, and how long in all. */
#define STOP_SILENCE_NS SECOND_NS
#define STOP_TOTAL_NS (3 * SECOND_NS)

struct line {
    struct list link;
    size_t room; /* Index into `used`. */
    size_t size;
    bool is_spare;
    char text[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t line_added = PTHREAD_COND_INITIALIZER;
static pthread_cond_t batch_written;
static pthread_t writer;
static bool to_journal, started, stopping, writing;
static struct list queue;
static size_t used[VITAL + 1];
static uint64_t waiting_second, waited_ns;

/* One line's memory, so that running out of memory can be logged. NULL while it is in the queue. */
static _Alignas(struct line) char spare_bytes[sizeof(struct line) + LOG_LINE_SIZE];
static struct line *spare = (struct line *)spare_bytes;

/* Marks the place in the queue where lines were lost. It is written as a line with their count. */
static struct list gap;
static struct log_losses losses;

/* JOURNAL_STREAM holds the device and inode of the journal's stream, which may be our stderr. */
void log_queue_configure(void)
{
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    char ours[48];

    if (!stream || fstat(STDERR_FILENO, &status) != 0)
        return;
    snprintf(ours, sizeof ours, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    pthread_mutex_lock(&lock);
    to_journal = strcmp(stream, ours) == 0;
    pthread_mutex_unlock(&lock);
}

static size_t format_line(char line[LOG_LINE_SIZE], enum log_level level, const char *message)
{
    static const char *const plain[] = {"isokexd: audit: ", "isokexd: error: ",
                                        "isokexd: warning: ", "isokexd: ", "isokexd: debug: "};
    static const char *const journal[] = {"<5>audit: ", "<3>", "<4>", "<6>", "<7>"};
    size_t size = (size_t)(stpcpy(line, (to_journal ? journal : plain)[level]) - line);

    size += escape_line(line + size, LOG_LINE_SIZE - size, message);
    line[size++] = '\n';
    return size;
}

static bool stderr_has_room(int timeout_ms)
{
    return poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, timeout_ms) != 0;
}

/* Returns how many bytes were written: fewer than `size` only if stderr is broken or full. */
static size_t write_all(const char *text, size_t size)
{
    size_t done = 0;

    while (done < size) {
        ssize_t written = write(STDERR_FILENO, text + done, size - done);

        if (written > 0)
            done += (size_t)written;
        else if (written < 0 && errno == EAGAIN) /* Another program made it non-blocking. */
            (void)stderr_has_room(-1);
        else if (written == 0 || errno != EINTR)
            break;
    }
    return done;
}

static void count_losses(uint64_t count)
{
    losses.total += count;
    losses.unreported += count;
}

static void mark_gap(void)
{
    if (losses.unreported && list_empty(&gap))
        list_append(&queue, &gap);
}

/* Whole lines. Up to PIPE_BUF bytes reach a pipe unmixed with those of other programs. */
struct line_batch {
    char text[PIPE_BUF];
    size_t size;
    uint64_t reported; /* If not 0, the batch is only the line that reports so many losses. */
};

static void take_batch(struct line_batch *batch)
{
    batch->size = batch->reported = 0;
    if (queue.next == &gap) {
        char message[96];

        list_remove(&gap);
        batch->reported = losses.unreported;
        if (!batch->reported)
            return;
        snprintf(message, sizeof message,
                 "lost %" PRIu64 " lines while the log was not being read fast enough, or failed",
                 batch->reported);
        batch->size = format_line(batch->text, LOG_LEVEL_ERROR, message);
        return;
    }
    while (!list_empty(&queue) && queue.next != &gap &&
           container_of(queue.next, struct line, link)->size <= sizeof batch->text - batch->size) {
        struct line *line = container_of(list_pop(&queue), struct line, link);

        memcpy(batch->text + batch->size, line->text, line->size);
        batch->size += line->size;
        used[line->room] -= sizeof *line + line->size;
        if (line->is_spare)
            spare = line;
        else
            free(line);
    }
}

/* A full disk can cut a line short. The next must not continue it. */
static size_t write_batch(const struct line_batch *batch, bool *line_is_cut)
{
    if (*line_is_cut && write_all("\n", 1) == 0)
        return 0;

    size_t done = write_all(batch->text, batch->size);
    *line_is_cut = done > 0 && batch->text[done - 1] != '\n';
    return done;
}

static void *run_writer(void *unused)
{
    struct line_batch batch;
    bool line_is_cut = false;

    pthread_mutex_lock(&lock);
    while (!stopping || !list_empty(&queue)) {
        if (list_empty(&queue)) {
            pthread_cond_wait(&line_added, &lock);
            continue;
        }
        take_batch(&batch);
        writing = true;
        pthread_mutex_unlock(&lock);
        size_t done = write_batch(&batch, &line_is_cut);
        pthread_mutex_lock(&lock);
        writing = false;
        if (done == batch.size) {
            losses.unreported -= batch.reported;
            mark_gap();
        }
        for (; done < batch.size && !batch.reported; done++)
            count_losses(batch.text[done] == '\n');
        pthread_cond_broadcast(&batch_written);
    }
    pthread_mutex_unlock(&lock);
    return unused;
}

static bool all_is_written(void)
{
    return list_empty(&queue) && !writing;
}

/* False if the time came first. */
static bool await_batch(uint64_t until_ns)
{
    struct timespec until = timespec_of(until_ns);

    return pthread_cond_timedwait(&batch_written, &lock, &until) == 0;
}

/* False once this second's time for waiting is used up. */
static bool await_batch_briefly(void)
{
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);

    if (start_ns / SECOND_NS != waiting_second) {
        waiting_second = start_ns / SECOND_NS;
        waited_ns = 0;
    }
    if (waited_ns >= WAIT_NS)
        return false;

    bool in_time = await_batch(start_ns + WAIT_NS - waited_ns);
    waited_ns += clock_ns(CLOCK_MONOTONIC) - start_ns;
    return in_time;
}

static void enqueue(size_t room, const char *text, size_t size)
{
    size_t cost = sizeof(struct line) + size;
    bool fits = used[room] + cost <= (room == VITAL ? VITAL_ROOM_BYTES : LEVEL_ROOM_BYTES);
    struct line *line = fits ? malloc(cost) : NULL;

    if (fits && !line) {
        line = spare;
        spare = NULL;
    }
    if (line) {
        line->is_spare = (char *)line == spare_bytes;
        line->room = room;
        line->size = size;
        memcpy(line->text, text, size);
        used[room] += cost;
        list_append(&queue, &line->link);
    } else {
        count_losses(1);
        mark_gap();
    }
    pthread_cond_signal(&line_added);
}

void log_queue_add(enum log_level level, bool vital, const char *message)
{
    char text[LOG_LINE_SIZE];

    pthread_mutex_lock(&lock);
    size_t size = format_line(text, level, message);
    if (started) {
        bool reader_keeps_up = all_is_written();

        enqueue(vital ? VITAL : level, text, size);
        while (reader_keeps_up && !all_is_written() && await_batch_briefly())
            continue;
    } else if (!stderr_has_room(losses.unreported ? 0 : 1000) || write_all(text, size) < size) {
        count_losses(1);
    }
    pthread_mutex_unlock(&lock);
}

bool log_wait_for_room(void)
{
    uint64_t until_ns = clock_ns(CLOCK_MONOTONIC) + SECOND_NS / 10;

    pthread_mutex_lock(&lock);
    while (used[VITAL] > VITAL_ROOM_BYTES / 2 && await_batch(until_ns))
        continue;
    bool has_room = used[VITAL] <= VITAL_ROOM_BYTES / 2;
    pthread_mutex_unlock(&lock);
    return has_room;
}

void log_queue_report(void)
{
    pthread_mutex_lock(&lock);
    mark_gap();
    if (!list_empty(&queue))
        pthread_cond_signal(&line_added);
    pthread_mutex_unlock(&lock);
}

int log_queue_start(void)
{
    pthread_condattr_t attributes;

    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&batch_written, &attributes);
    pthread_condattr_destroy(&attributes);

    int status = thread_start(&writer, WRITER_STACK_BYTES, run_writer, NULL);
    started = status == 0;
    return status;
}

void log_queue_stop(void)
{
    uint64_t give_up_ns = clock_ns(CLOCK_MONOTONIC) + STOP_TOTAL_NS;

    if (!started)
        return;
    pthread_mutex_lock(&lock);
    stopping = true;
    pthread_cond_signal(&line_added);
    while (!all_is_written() && clock_ns(CLOCK_MONOTONIC) < give_up_ns &&
           await_batch(clock_ns(CLOCK_MONOTONIC) + STOP_SILENCE_NS))
        continue;
    bool finished = all_is_written();
    pthread_mutex_unlock(&lock);
    if (finished)
        pthread_join(writer, NULL);
    else
        pthread_detach(writer);
}

struct log_losses log_losses(void)
{
    pthread_mutex_lock(&lock);
    struct log_losses copy = losses;
    pthread_mutex_unlock(&lock);
    return copy;
}
