/* On any processor, a panel is packed as [depth][column]. */
#pragma once

#include "portable/matmul.h"

INLINE int panel_place(int k)
{
    return k * PANEL_COLUMNS;
}

INLINE int panel_spacing(void)
{
    return 1;
}

SHARED void multiply_panel(const PanelJob *job)
{
    multiply_panel_in_c(job);
}
