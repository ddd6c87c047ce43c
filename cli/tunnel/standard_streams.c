#include "cli/tunnel/standard_streams.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

struct standard_streams {
    int socket;  /* The threads' end. */
    int nowhere; /* Takes the number of stdout when that is closed, so that no socket does. */
    pthread_t writer;
    _Atomic int read_error, write_error;
};

/* For a stream that the parent has made non-blocking. */
static bool may_retry(int descriptor, short direction)
{
    return errno == EINTR ||
           (errno == EAGAIN && poll(&(struct pollfd){descriptor, direction, 0}, 1, -1) != 0);
}

/* Copies until the input ends. Returns -1, or the descriptor that failed, with errno. */
static int copy(int from, int to)
{
    char bytes[64 * 1024];

    for (;;) {
        ssize_t size = read(from, bytes, sizeof bytes);

        if (size == 0)
            return -1;
        if (size < 0 && !may_retry(from, POLLIN))
            return from;
        for (ssize_t done = 0, written; done < size; done += written < 0 ? 0 : written)
            if ((written = write(to, bytes + done, (size_t)(size - done))) < 0 &&
                !may_retry(to, POLLOUT))
                return to;
    }
}

static void *read_stdin(void *argument)
{
    struct standard_streams *streams = argument;

    if (copy(STDIN_FILENO, streams->socket) != STDIN_FILENO) {
        shutdown(streams->socket, SHUT_WR);
        return NULL;
    }
    /* Closing the socket would look like a clean end. This makes the tunnel reset the connection.
     */
    streams->read_error = errno;
    kill(getpid(), SIGINT);
    return NULL;
}

static void *write_stdout(void *argument)
{
    struct standard_streams *streams = argument;

    if (copy(streams->socket, STDOUT_FILENO) == STDOUT_FILENO)
        streams->write_error = errno;
    shutdown(streams->socket, SHUT_RD);
    /* The reader of stdout sees the end now, while stdin may go on. */
    shutdown(STDOUT_FILENO, SHUT_WR);
    dup2(streams->nowhere, STDOUT_FILENO);
    return NULL;
}

struct standard_streams *standard_streams_start(int *socket)
{
    /* Static, since nothing can wake the reader of stdin: it may run until the process exits. */
    static struct standard_streams streams;
    pthread_t reader;
    int ends[2];

    streams.nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (streams.nowhere < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ||
        fcntl(ends[0], F_SETFL, O_NONBLOCK) != 0)
        return NULL;
    *socket = ends[0];
    streams.socket = ends[1];
    if ((errno = pthread_create(&streams.writer, NULL, write_stdout, &streams)) ||
        (errno = pthread_create(&reader, NULL, read_stdin, &streams)))
        return NULL;
    pthread_detach(reader);
    return &streams;
}

const char *standard_streams_finish(struct standard_streams *streams)
{
    static char text[128];

    pthread_join(streams->writer, NULL);
    if (streams->read_error)
        snprintf(text, sizeof text, "cannot read stdin: %s", strerror(streams->read_error));
    else if (streams->write_error)
        snprintf(text, sizeof text, "cannot write to stdout: %s", strerror(streams->write_error));
    return text[0] ? text : NULL;
}
