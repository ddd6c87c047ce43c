#include "daemon/util/log.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define LINE_SIZE 1024
#define PATIENCE_MS 1000

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static enum log_level threshold = LOG_LEVEL_INFO;
static uint32_t lines_per_second;
static bool to_journal;
static struct log_site *dropping; /* The sites with a count to report. */
static uint64_t dropped_total;
static uint64_t unread; /* Lines lost since the reader of stderr stalled. */

/* systemd names the journal's stream by device and inode, and reads a "<priority>" prefix on it. */
static bool stderr_is_journal(void)
{
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    char ours[48];

    if (!stream || fstat(STDERR_FILENO, &status) != 0)
        return false;
    snprintf(ours, sizeof ours, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return strcmp(stream, ours) == 0;
}

void log_configure(enum log_level level, uint32_t rate)
{
    pthread_mutex_lock(&lock);
    threshold = level;
    lines_per_second = rate;
    to_journal = stderr_is_journal();
    pthread_mutex_unlock(&lock);
}

static void write_line(enum log_level level, const char *message)
{
    static const char *const plain[] = {"isokexd: audit: ", "isokexd: error: ",
                                        "isokexd: warning: ", "isokexd: ", "isokexd: debug: "};
    static const char *const journal[] = {"<5>audit: ", "<3>", "<4>", "<6>", "<7>"};
    char line[LINE_SIZE];
    size_t length = (size_t)(stpcpy(line, (to_journal ? journal : plain)[level]) - line);

    length += escape_line(line + length, sizeof line - length, message);
    line[length++] = '\n';
    /* One write below PIPE_BUF is atomic. There is nowhere to report a failure. */
    while (write(STDERR_FILENO, line, length) < 0 && errno == EINTR)
        continue;
}

/* A reader that is only slow loses nothing. One that has stalled holds up the daemon once. */
static bool can_write(void)
{
    struct pollfd output = {.fd = STDERR_FILENO, .events = POLLOUT};
    char message[96];
    int ready;

    while ((ready = poll(&output, 1, unread ? 0 : PATIENCE_MS)) < 0 && errno == EINTR)
        continue;
    if (ready == 0 || !unread)
        return ready != 0;
    snprintf(message, sizeof message, "lost %" PRIu64 " lines while the log was not being read",
             unread);
    write_line(LOG_LEVEL_ERROR, message);
    unread = 0;
    return poll(&output, 1, PATIENCE_MS) != 0;
}

static void emit(enum log_level level, const char *message)
{
    if (can_write()) {
        write_line(level, message);
    } else {
        unread++;
        dropped_total++;
    }
}

static bool admit(struct log_site *site, enum log_level level, const char *format)
{
    struct timespec now;

    if (!site || !lines_per_second)
        return true;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    if (now.tv_sec != site->second) {
        site->second = now.tv_sec;
        site->written = 0;
    }
    if (site->written++ < lines_per_second)
        return true;
    dropped_total++;
    if (site->dropped++ == 0) {
        site->format = format;
        site->level = level;
        site->next_dropping = dropping;
        dropping = site;
    }
    return false;
}

void log_write(struct log_site *site, enum log_level level, const char *format, ...)
{
    int saved_errno = errno;

    pthread_mutex_lock(&lock);
    if (level <= threshold && admit(site, level, format)) {
        char message[LINE_SIZE];
        va_list arguments;

        va_start(arguments, format);
        vsnprintf(message, sizeof message, format, arguments);
        va_end(arguments);
        emit(level, message);
    }
    pthread_mutex_unlock(&lock);
    errno = saved_errno;
}

void log_flush(void)
{
    pthread_mutex_lock(&lock);
    if (unread)
        (void)can_write();
    for (; dropping; dropping = dropping->next_dropping) {
        char message[LINE_SIZE];

        snprintf(message, sizeof message, "log-rate dropped %" PRIu64 " more lines like %s",
                 dropping->dropped, QUOTE(dropping->format));
        emit(dropping->level, message);
        dropping->dropped = 0;
    }
    pthread_mutex_unlock(&lock);
}

uint64_t log_dropped_total(void)
{
    pthread_mutex_lock(&lock);
    uint64_t total = dropped_total;
    pthread_mutex_unlock(&lock);
    return total;
}
