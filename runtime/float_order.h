/* clang has no macro for some parts of -ffast-math, so they cannot be refused. This undoes them. */
#pragma once

#if defined(__clang__) && __clang_major__ >= 13
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wignored-pragmas"
#pragma float_control(precise, on)
#pragma clang fp reassociate(off) contract(off)
#pragma clang diagnostic pop
#endif
