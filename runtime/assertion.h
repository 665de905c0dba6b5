/* A script's failed assertion makes the run return a status. Define this to see it on the spot. */
#ifndef INGOT_ASSERT
#define INGOT_ASSERT(condition, message) (void)0
#endif
