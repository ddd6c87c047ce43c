/* Follows a rotating key for each peer, from a poll loop that also serves stdin. It may start
 * before the daemon, keeps running when the daemon restarts, and exits when stdin ends.
 *
 *     poll_loop PEER...
 */
#include <isokex.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "example.h"

static void handle(isokex_call *watch)
{
    const char *peer = isokex_data(watch);
    if (isokex_result(watch) != ISOKEX_OK)
        printf("%s failed: %s\n", peer, isokex_error(watch));
    else if (isokex_result_event(watch)->kind == ISOKEX_EVENT_NEW)
        print_key(isokex_result_key(watch));
    else
        printf("%s has no key\n", peer);
    fflush(stdout);
}

static void serve(isokex *client)
{
    for (char input[256];;) {
        struct pollfd fds[] = {{isokex_fd(client), isokex_events(client), 0},
                               {STDIN_FILENO, POLLIN, 0}};
        poll(fds, 2, isokex_timeout(client));
        if (fds[1].revents && read(STDIN_FILENO, input, sizeof input) <= 0)
            return;
        isokex_process(client);
        for (isokex_call *call; (call = isokex_next(client));)
            handle(call);
    }
}

int main(int argc, char **argv)
{
    isokex *client = isokex_open(NULL);
    isokex_call **watches = calloc((size_t)argc, sizeof(isokex_call *));
    int next = 1;
    while (watches && next < argc && (watches[next] = isokex_watch(client, argv[next], NULL))) {
        isokex_set_data(watches[next], argv[next]);
        next++;
    }
    if (next == argc)
        serve(client);
    else
        fputs("out of memory\n", stderr);

    for (int i = 1; i < next; i++)
        isokex_free(watches[i]);
    free(watches);
    isokex_close(client);
    return next == argc ? 0 : 1;
}
