#include "daemon/trust/blocks.h"
#include <stdlib.h>
#pragma GCC diagnostic ignored "-Wunused-parameter"
struct blocks *blocks_new(void) { return malloc(1); }
void blocks_free(struct blocks *blocks) { free(blocks); }
bool blocks_load(struct host *host, struct error *error) { return true; }
bool blocks_contain(const struct host *host, const char *name) { return false; }
