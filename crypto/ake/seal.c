#include "crypto/ake/result.h"
