/* The channels that a pool sums at once, each with a scale of its own. */
#pragma once

enum { SUMMED_CHANNELS = 4 };
