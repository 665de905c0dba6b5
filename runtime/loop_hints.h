/* What a script asks of its loops, for the compilers that can be told without a flag. */
#if defined(__clang__)
#define HINT_UNROLL _Pragma("clang loop unroll(full)")
#define HINT_VECTORIZE _Pragma("clang loop vectorize(enable)")
#pragma clang diagnostic ignored "-Wpass-failed"
#elif defined(__GNUC__) && __GNUC__ >= 8
#define HINT_UNROLL _Pragma("GCC unroll 64")
#define HINT_VECTORIZE _Pragma("GCC ivdep")
#else
#define HINT_UNROLL
#define HINT_VECTORIZE
#endif

/* An older gcc can vectorise several conditional loads with the mask of only one. */
#if defined(__x86_64__) && defined(__GNUC__) && __GNUC__ < 15 && !defined(__clang__)
#define KEEP_BRANCH __asm__ volatile("");
#else
#define KEEP_BRANCH
#endif
