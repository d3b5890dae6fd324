// What the all-reduce drivers share. A driver prints its library's name, and then answers each line of input,
// which holds a number of seconds, with the median time of one call over a block of that length.
#pragma once

#include <stdio.h>
#include <stdlib.h>

enum { kMaxSamples = 4096, kMaxCalls = 1024 };

static int ascending(const void* a, const void* b) {
  const double x = *(const double*)a, y = *(const double*)b;
  return (x > y) - (x < y);
}

// block samples as Ridgeline does. sample makes so many calls after a barrier, and returns the slowest rank's seconds.
static double block(double (*sample)(int calls), double length) {
  static double seconds[kMaxSamples];
  int calls = 1, samples = 0;
  for (int slow = 0; slow < 2 && calls < kMaxCalls; slow++) {
    if (sample(calls) < 1e-3) calls *= 2, slow = -1;
  }
  for (double spent = 0; samples < kMaxSamples && (samples < 12 || spent < length); samples++) {
    spent += seconds[samples] = sample(calls);
  }
  qsort(seconds, samples, sizeof *seconds, ascending);
  return (seconds[(samples - 1) / 2] + seconds[samples / 2]) / 2 / calls;
}

// next_length returns 0 at the end of the input.
static double next_length(void) {
  double length;
  fflush(stdout);
  return scanf("%lf", &length) == 1 ? length : 0;
}
