/* Whisper's front end: the log-mel spectrogram of 30 seconds of sound. */
#pragma once

enum { SAMPLE_RATE = 16000, CLIP_SAMPLES = 30 * SAMPLE_RATE, MEL_BANDS = 80, MEL_FRAMES = 3000 };

/* Samples lie between -1 and 1. A shorter clip is filled up with zeros. */
void log_mel(const float clip[CLIP_SAMPLES], float features[MEL_BANDS][MEL_FRAMES]);
