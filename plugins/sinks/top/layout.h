/* Lays a view out for a screen of some size. */
#ifndef TOP_LAYOUT_H
#define TOP_LAYOUT_H

#include "screen.h"
#include "view.h"

/* Fills an empty screen, with at most its height in lines. */
void layout(struct screen *screen, const struct view *view);

#endif
