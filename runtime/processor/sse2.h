/* Every x86-64 processor has SSE2. */
#pragma once

#include "processor/x86.h"

#include <emmintrin.h>
