/* Only the functions between BEGIN_INSTRUCTIONS and END_INSTRUCTIONS may use instructions that
 * some processors lack. The rest of the file runs anywhere, and so can ask the processor first. */
#pragma once

#define AS_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define BEGIN_INSTRUCTIONS(features) \
    AS_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define END_INSTRUCTIONS AS_PRAGMA(clang attribute pop)
#else
#define BEGIN_INSTRUCTIONS(features) AS_PRAGMA(GCC push_options) AS_PRAGMA(GCC target(features))
#define END_INSTRUCTIONS AS_PRAGMA(GCC pop_options)
#endif
