#include "daemon/util/log.h"

#include "common/clock.h"
#include "daemon/util/log_queue.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static enum log_level threshold = LOG_LEVEL_INFO;
static uint32_t lines_per_second;
static struct log_site *dropping; /* The sites with a count to report. */
static uint64_t dropped_total;

void log_configure(enum log_level level, uint32_t rate)
{
    pthread_mutex_lock(&lock);
    threshold = level;
    lines_per_second = rate;
    pthread_mutex_unlock(&lock);
    log_queue_configure();
}

bool log_start(struct error *error)
{
    int status = log_queue_start();

    return status == 0 || FAIL(error, 0, "cannot start the log's thread: %s", strerror(status));
}

static bool admit(struct log_site *site, enum log_level level, const char *format)
{
    if (!site || !lines_per_second)
        return true;
    time_t second = (time_t)(clock_ns(CLOCK_MONOTONIC_COARSE) / SECOND_NS);
    if (second != site->second) {
        site->second = second;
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
        char message[LOG_LINE_SIZE];
        va_list arguments;

        va_start(arguments, format);
        vsnprintf(message, sizeof message, format, arguments);
        va_end(arguments);
        log_queue_add(level, !site, message);
    }
    pthread_mutex_unlock(&lock);
    errno = saved_errno;
}

void log_flush(void)
{
    pthread_mutex_lock(&lock);
    for (; dropping; dropping = dropping->next_dropping) {
        char message[LOG_LINE_SIZE];

        snprintf(message, sizeof message, "log-rate dropped %" PRIu64 " more lines like %s",
                 dropping->dropped, QUOTE(dropping->format));
        log_queue_add(dropping->level, false, message);
        dropping->dropped = 0;
    }
    pthread_mutex_unlock(&lock);
    log_queue_report();
}

void log_stop(void)
{
    log_flush();
    log_queue_stop();
}

uint64_t log_dropped_total(void)
{
    pthread_mutex_lock(&lock);
    uint64_t total = dropped_total;
    pthread_mutex_unlock(&lock);
    return total + log_losses().total;
}
