/* One escaped line per message on stderr, from any thread. Never log a secret.
 *
 * Each call site has a rate limit of its own, so a flood of one message hides no other. The lines
 * that it drops are counted, and the count is logged.
 */
#ifndef ISOKEX_UTIL_LOG_H
#define ISOKEX_UTIL_LOG_H

#include "common/escape.h"
#include "daemon/util/error.h"

#include <stdint.h>

enum log_level {
    LOG_LEVEL_AUDIT, /* Written at every level. */
    LOG_LEVEL_ERROR,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_INFO,
    LOG_LEVEL_DEBUG,
};

/* A rate limit. Starts zeroed, has static storage, and belongs to log.c. */
struct log_site {
    struct log_site *next_dropping;
    const char *format;
    enum log_level level;
    int64_t second;
    uint64_t written, dropped;
};

/* rate is in lines per second for each call site; 0 means no limit. */
void log_configure(enum log_level level, uint32_t rate);

/* From here on, a reader that is slow holds up no caller: lines wait in a bounded queue, and those
 * that do not fit are lost and counted. Starts a thread, so drop privileges first. */
bool log_start(struct error *error);

/* Just before exit: flushes, and waits up to a few seconds for a reader that is behind. */
void log_stop(void);

/* With a NULL site there is no rate limit, and the line goes into a part of the queue that other
 * lines cannot fill. */
void log_write(struct log_site *site, enum log_level level, const char *format, ...) PRINTF_LIKE(3);

/* For a thread other than the loop's that logs very many lines with no rate limit. True once their
 * room in the queue is at most half full; false if a tenth of a second passes first. */
bool log_wait_for_room(void);

/* Logs the counts of dropped lines. Call it every few seconds. */
void log_flush(void);

/* The lines that the rate limit dropped, plus those that were lost. */
uint64_t log_dropped_total(void);

/* Lines that stderr did not take. They are unreported until a line with their count is written. */
struct log_losses {
    uint64_t total, unreported;
};

struct log_losses log_losses(void);

#define log_at(level, ...)                                                                         \
    do {                                                                                           \
        static struct log_site log_site_;                                                          \
        log_write(&log_site_, level, __VA_ARGS__);                                                 \
    } while (0)

#define log_error(...) log_at(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_at(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_at(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_debug(...) log_at(LOG_LEVEL_DEBUG, __VA_ARGS__)

#endif
