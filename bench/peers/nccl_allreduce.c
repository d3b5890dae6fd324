// Times an out-of-place ncclAllReduce of BYTES bytes of floats, in one process: nccl_allreduce BYTES GPUS
#include <cuda_runtime.h>
#include <nccl.h>

#include "driver.h"

// CHECK exits if its argument, normally a status, is not zero.
#define CHECK(call)                          \
  do {                                       \
    if (call) {                              \
      fprintf(stderr, "%s failed\n", #call); \
      exit(1);                               \
    }                                        \
  } while (0)

enum { kMaxGPUs = 64 };

static struct {
  float *input, *output;
  cudaStream_t stream;
  cudaEvent_t start, stop;
} gpu[kMaxGPUs];
static ncclComm_t communicators[kMaxGPUs];
static int gpus;
static size_t count;

static double sample(int calls) {
  for (int g = 0; g < gpus; g++) {
    CHECK(cudaEventRecord(gpu[g].start, gpu[g].stream));
  }
  for (int i = 0; i < calls; i++) {
    if (gpus > 1) {
      CHECK(ncclGroupStart());
    }
    for (int g = 0; g < gpus; g++) {
      CHECK(ncclAllReduce(gpu[g].input, gpu[g].output, count, ncclFloat, ncclSum, communicators[g], gpu[g].stream));
    }
    if (gpus > 1) {
      CHECK(ncclGroupEnd());
    }
  }
  for (int g = 0; g < gpus; g++) {
    CHECK(cudaEventRecord(gpu[g].stop, gpu[g].stream));
  }
  float longest = 0;
  float milliseconds;
  for (int g = 0; g < gpus; g++) {
    CHECK(cudaEventSynchronize(gpu[g].stop));
    CHECK(cudaEventElapsedTime(&milliseconds, gpu[g].start, gpu[g].stop));
    if (milliseconds > longest) {
      longest = milliseconds;
    }
  }
  return longest / 1e3;
}

int main(int argc, char** argv) {
  CHECK(argc != 3);
  gpus = atoi(argv[2]);
  CHECK(gpus > kMaxGPUs);
  count = atol(argv[1]) / sizeof(float);
  float* values = malloc(count * sizeof(float));
  for (size_t i = 0; i < count; i++) {
    values[i] = 0.25f + (float)rand() / RAND_MAX;
  }
  for (int g = 0; g < gpus; g++) {
    CHECK(cudaSetDevice(g));
    CHECK(cudaMalloc((void**)&gpu[g].input, count * sizeof(float)));
    CHECK(cudaMalloc((void**)&gpu[g].output, count * sizeof(float)));
    CHECK(cudaMemcpy(gpu[g].input, values, count * sizeof(float), cudaMemcpyHostToDevice));
    CHECK(cudaStreamCreateWithFlags(&gpu[g].stream, cudaStreamNonBlocking));
    CHECK(cudaEventCreate(&gpu[g].start));
    CHECK(cudaEventCreate(&gpu[g].stop));
  }
  int version;
  CHECK(ncclCommInitAll(communicators, gpus, NULL));
  CHECK(ncclGetVersion(&version));
  printf("\"NCCL %d.%d.%d from C\"\n", version / 10000, version / 100 % 100, version % 100);
  while (1) {
    const double duration = read_duration();
    if (duration <= 0) {
      break;
    }
    printf("[%g]\n", median_call_seconds(sample, duration));
  }
}
