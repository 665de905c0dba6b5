/* What a pool makes of its window. */
#pragma once

enum { POOLING_MAXIMUM, POOLING_SUM, POOLING_AVERAGE };
