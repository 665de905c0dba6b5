#include "host/interrupt.h"

#include "system/process.h"

typedef struct {
    Context *cx;
    void (*work)(Context *cx, void *data);
    void (*tidy)(void *data, bool failed);
    void *data;
    Status status;
} Job;

static void work_and_tidy(void *data)
{
    Job *job = data;
    job->status = context_try(job->cx, job->work, job->data);
    job->tidy(job->data, job->status != STATUS_OK);
}

void interrupt_hold(Context *cx, void (*work)(Context *cx, void *data),
                    void (*tidy)(void *data, bool failed), void *data)
{
    Job job = {cx, work, tidy, data, STATUS_OK};
    system_hold_interrupts(work_and_tidy, &job);
    if (job.status)
        fail(cx, job.status, "%s", cx->message);
}
