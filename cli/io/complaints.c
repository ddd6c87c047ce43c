#include "cli/io/complaints.h"

#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <unistd.h>

#include "common/clock.h"

#define LINES_PER_SECOND 20

static bool stderr_has_room(void)
{
    return poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, 0) == 1;
}

static void print_or_drop(const char *text)
{
    static uint64_t second, lines, dropped;
    uint64_t now = clock_now_ms() / 1000;

    if (now != second) {
        second = now;
        lines = 0;
    }
    if (++lines > LINES_PER_SECOND || !stderr_has_room()) {
        dropped++;
        return;
    }
    if (dropped > 0)
        notice("%s (%" PRIu64 " lines before this one were left out)", text, dropped);
    else
        notice("%s", text);
    dropped = 0;
}

void complain(const char *format, ...)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    char text[900];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pthread_mutex_lock(&lock);
    print_or_drop(text);
    pthread_mutex_unlock(&lock);
}
