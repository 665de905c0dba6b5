/* Included before simd/neon_base.h, this has it use the dot-product extension. */
#pragma once

#include "processor/neon_dot.h"
#include "simd/compiler.h"

#define NEON_HAS_DOT
