#include "cli/io/signer.h"
