/* A run takes as many threads as OpenMP offers its caller, and no more than it was compiled for. */
static inline int threads_up_to(int most)
{
    return omp_get_max_threads() < most ? omp_get_max_threads() : most;
}
