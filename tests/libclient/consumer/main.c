/* Prints the daemon's name. It is C and C++ alike. */
#include <isokex.h>
#include <stdio.h>

int main(void)
{
    isokex *client = isokex_open(NULL);
    isokex_call *call = isokex_status(client);
    puts(isokex_wait(call) == ISOKEX_OK ? isokex_result_daemon(call)->name : isokex_error(call));
    isokex_free(call);
    isokex_close(client);
    return 0;
}
