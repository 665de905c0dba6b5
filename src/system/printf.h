/* The dialect of printf that the compiler checks formats against. To MinGW's gcc, `printf` means
 * Microsoft's old one, but the build asks for one that follows the standard. */
#ifndef INGOT_SYSTEM_PRINTF_H
#define INGOT_SYSTEM_PRINTF_H

#if defined(__MINGW32__) && !defined(__clang__)
#define PRINTF_STYLE gnu_printf
#else
#define PRINTF_STYLE printf
#endif

#endif
