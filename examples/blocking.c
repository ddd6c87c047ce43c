/* Makes a key with an id, or fetches one, with blocking calls.
 *
 *     web-1$ blocking new db-1
 *     db-1$  blocking get ID
 */
#include <isokex.h>
#include <stdio.h>
#include <stdlib.h>

#include "example.h"

static isokex_call *fetch(isokex *client, const char *hex)
{
    uint8_t id[16];
    size_t size = 0;
    for (; size < sizeof id && hex[0] && hex[1]; hex += 2)
        id[size++] = (uint8_t)strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16);
    return isokex_key_get(client, id, size, NULL);
}

int main(int argc, char **argv)
{
    if (argc != 3 || (strcmp(argv[1], "new") != 0 && strcmp(argv[1], "get") != 0)) {
        fputs("usage: blocking new PEER | blocking get ID\n", stderr);
        return 2;
    }
    isokex *client = isokex_open(NULL);
    bool making = strcmp(argv[1], "new") == 0;
    isokex_call *call = making ? isokex_key_new(client, argv[2], NULL) : fetch(client, argv[2]);

    bool ok = isokex_wait(call) == ISOKEX_OK;
    if (!ok) {
        fprintf(stderr, "%s\n", isokex_error(call));
    } else if (!making && isokex_result_key(call)->made_here) {
        /* Anyone can send this host's own id back to it. Accepting the key would make the host talk
         * to itself, in the belief that it talks to the peer. */
        fputs("refused: this host made that key\n", stderr);
        ok = false;
    } else {
        print_key(isokex_result_key(call));
    }

    isokex_free(call);
    isokex_close(client);
    return ok ? 0 : 1;
}
