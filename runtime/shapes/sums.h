/* When a float sum is too long for one total. */
#pragma once

/* The most terms that one total takes. A product's terms differ in sign, and so drift less. */
enum { SHORT_SUM = 512, SHORT_PRODUCT = 2048 };
