/* The pipeline's steps for a target with a device. Each does nothing for any other target. */
#ifndef INGOT_DRIVER_DEVICE_H
#define INGOT_DRIVER_DEVICE_H

#include "driver/compile.h"

/* Gives the request's target the device that the settings name, if any. Refuses settings that do
 * not go with the target or with each other. */
void device_choose(Context *cx, CompileRequest *request, const DeviceSettings *settings,
                   bool force);

/* Before the passes: the target, with a last pass that leaves to its device what that supports. */
const Target *device_join(Context *cx, const Target *target, Lanes lanes);
/* After them: refuses a model of which the device got nothing, if there is a remedy. */
void device_refuse_idle(Context *cx, const Graph *graph, const CompileOptions *options);
/* After planning: links the device to the plan. NULL without one. */
Deployment *device_deploy(Context *cx, const CompileRequest *request, const Graph *graph,
                          Plan *plan, const CompileOptions *options);

#endif
