#include "daemon/trust/peers.h"
