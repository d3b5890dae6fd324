// What the all-reduce drivers share. A driver prints its library's name. Then, for each line of input, which holds a
// duration in seconds, it samples for that long and prints the median time of one call.
#pragma once

#include <stdio.h>
#include <stdlib.h>

enum { kMaxSamples = 4096, kMaxCalls = 1024 };

static int compare_doubles(const void* a, const void* b) {
  const double x = *(const double*)a;
  const double y = *(const double*)b;
  return (x > y) - (x < y);
}

// median_call_seconds samples as Ridgeline does, for about `duration` seconds. sample(calls) makes that many calls
// after a barrier, and returns the slowest rank's seconds.
static double median_call_seconds(double (*sample)(int calls), double duration) {
  static double seconds[kMaxSamples];
  // Double the calls per sample until two samples in a row take at least a millisecond.
  int calls = 1;
  int long_samples = 0;
  while (long_samples < 2 && calls < kMaxCalls) {
    if (sample(calls) < 1e-3) {
      calls *= 2;
      long_samples = 0;
    } else {
      long_samples++;
    }
  }

  int samples = 0;
  double spent = 0;
  while (samples < kMaxSamples && (samples < 12 || spent < duration)) {
    seconds[samples] = sample(calls);
    spent += seconds[samples];
    samples++;
  }
  qsort(seconds, samples, sizeof *seconds, compare_doubles);
  return (seconds[(samples - 1) / 2] + seconds[samples / 2]) / 2 / calls;
}

// read_duration flushes the last reply and reads the next request. It returns 0 at the end of the input.
static double read_duration(void) {
  double duration;
  fflush(stdout);
  return scanf("%lf", &duration) == 1 ? duration : 0;
}
