/* Several models in one firmware need each kernel only once. So layers call it under a second, weak
 * name, which ends in a hash of the kernels. The linker takes that from one model, and
 * --gc-sections then drops the other copies. A kernel that has been given a section stays the
 * model's own. */
#if defined(__GNUC__) && defined(__ELF__) && !defined(__cplusplus) && !defined(INGOT_KERNEL_SECTION)
#define LINKS_KERNELS_ONCE
#define LINK_ONCE(own, common) \
    extern __typeof__(own) common __attribute__((weak, alias(#own), visibility("hidden")))
#endif
