/* The parts of the compiler's own header that AVX2 code can call. Parsing the rest, which is mostly
 * AVX-512, takes longer than building a small model. test_generated_code.py uses the whole. */
#pragma once

#if defined(BEGIN_AVX512) || defined(__AVX512F__)
#include_next <immintrin.h>
#else
#include <smmintrin.h>

/* The parts refuse to be read without these, which are gcc's and clang's. */
#define _IMMINTRIN_H_INCLUDED
#define __IMMINTRIN_H

/* The later ones use this one's types. */
#include <avxintrin.h>

#include <avx2intrin.h>
#include <avxvnniintrin.h>
#include <f16cintrin.h>
#include <fmaintrin.h>
#endif
