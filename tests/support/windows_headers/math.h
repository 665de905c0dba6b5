/* Stands in for the header of the Windows SDK, in whose 10.0.26100 NAN is a call by default. */
#pragma once

#define INFINITY ((float)(1e300 * 1e300))
#ifdef _UCRT_NOISY_NAN
#define NAN (-(float)(INFINITY * 0.0F))
#else
float nan_by_call(void);
#define NAN nan_by_call()
#endif
#define isnan(x) __builtin_isnan(x)
#define isinf(x) __builtin_isinf(x)
#define signbit(x) __builtin_signbit(x)

/* clang knows the types of the functions. */
#pragma clang diagnostic ignored "-Wimplicit-function-declaration"
