/* Whisper's front end: 25 ms Hann windows, 10 ms apart, through Slaney's mel filters. */
#include "log_mel.h"

#include <math.h>
#include <stdlib.h>

enum { WINDOW = 400, HOP = CLIP_SAMPLES / MEL_FRAMES, BINS = WINDOW / 2 + 1 };

static double cosine[WINDOW], sine[WINDOW], filters[MEL_BANDS][BINS];

/* The scale is linear up to 1 kHz, which is 15 mels. Then each 27 mels multiply by 6.4. */
static double hertz_of(double mels)
{
    return mels < 15 ? mels * 1000 / 15 : 1000 * pow(6.4, (mels - 15) / 27);
}

/* The filters are triangles of equal area, evenly spaced in mels up to half the sample rate. */
static void fill_tables(void)
{
    for (int i = 0; i < WINDOW; i++) {
        cosine[i] = cos(2 * acos(-1) * i / WINDOW);
        sine[i] = sin(2 * acos(-1) * i / WINDOW);
    }
    double step = (15 + 27 * log(SAMPLE_RATE / 2000.0) / log(6.4)) / (MEL_BANDS + 1);
    for (int band = 0; band < MEL_BANDS; band++) {
        double low = hertz_of(step * band);
        double peak = hertz_of(step * (band + 1));
        double high = hertz_of(step * (band + 2));
        for (int bin = 0; bin < BINS; bin++) {
            double hertz = (double)bin * SAMPLE_RATE / WINDOW;
            double height = fmin((hertz - low) / (peak - low), (high - hertz) / (high - peak));
            filters[band][bin] = fmax(height, 0) * 2 / (high - low);
        }
    }
}

/* The first and last windows reach past the clip, which is mirrored there. */
static float sample_at(const float *clip, int index)
{
    return clip[index < CLIP_SAMPLES ? abs(index) : 2 * (CLIP_SAMPLES - 1) - index];
}

/* A plain DFT, which is shorter than an FFT of 400 points. */
static void power_spectrum(const float *clip, int centre, double power[BINS])
{
    double windowed[WINDOW];
    for (int i = 0; i < WINDOW; i++)
        windowed[i] = sample_at(clip, centre - WINDOW / 2 + i) * (1 - cosine[i]) / 2;
    for (int bin = 0; bin < BINS; bin++) {
        double real = 0, imaginary = 0;
        for (int i = 0, turn = 0; i < WINDOW; i++) {
            real += windowed[i] * cosine[turn];
            imaginary += windowed[i] * sine[turn];
            turn += turn + bin < WINDOW ? bin : bin - WINDOW;
        }
        power[bin] = real * real + imaginary * imaginary;
    }
}

void log_mel(const float clip[CLIP_SAMPLES], float features[MEL_BANDS][MEL_FRAMES])
{
    float loudest = -INFINITY;
    fill_tables();
    for (int frame = 0; frame < MEL_FRAMES; frame++) {
        double power[BINS];
        power_spectrum(clip, frame * HOP, power);
        for (int band = 0; band < MEL_BANDS; band++) {
            double energy = 0;
            for (int bin = 0; bin < BINS; bin++)
                energy += filters[band][bin] * power[bin];
            features[band][frame] = (float)log10(fmax(energy, 1e-10));
            loudest = fmaxf(loudest, features[band][frame]);
        }
    }
    /* Keep the top 80 dB, and bring them to about -1 to 1. */
    for (int band = 0; band < MEL_BANDS; band++)
        for (int frame = 0; frame < MEL_FRAMES; frame++)
            features[band][frame] = (fmaxf(features[band][frame], loudest - 8) + 4) / 4;
}
