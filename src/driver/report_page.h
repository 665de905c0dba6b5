/* The report as one HTML page: the files of runtime/page, with the data among them. */
#ifndef INGOT_DRIVER_REPORT_PAGE_H
#define INGOT_DRIVER_REPORT_PAGE_H

#include "driver/compile.h"

/* `report` is the compilation's, as JSON. */
const char *report_page(Context *cx, const Compiled *compiled, const char *report);

#endif
