/* The log of a running server. */
#ifndef ISOKEX_CLI_IO_COMPLAINTS_H
#define ISOKEX_CLI_IO_COMPLAINTS_H

#include "cli/io/report.h"

/* Like notice(), but strangers can cause these. So it drops lines beyond a rate, and when stderr is
 * full, and says later how many. Any thread may call it. */
void complain(const char *format, ...) PRINTF_LIKE(1);

#endif
