// Times ncclAllReduce of so many bytes of floats, out of place, in one process: nccl_allreduce BYTES GPUS
#include <cuda_runtime.h>
#include <nccl.h>

#include "driver.h"

#define MUST(call) \
  if (call) fprintf(stderr, "%s failed\n", #call), exit(1)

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
  for (int g = 0; g < gpus; g++) MUST(cudaEventRecord(gpu[g].start, gpu[g].stream));
  for (int i = 0; i < calls; i++) {
    if (gpus > 1) MUST(ncclGroupStart());
    for (int g = 0; g < gpus; g++) {
      MUST(ncclAllReduce(gpu[g].input, gpu[g].output, count, ncclFloat, ncclSum, communicators[g], gpu[g].stream));
    }
    if (gpus > 1) MUST(ncclGroupEnd());
  }
  for (int g = 0; g < gpus; g++) MUST(cudaEventRecord(gpu[g].stop, gpu[g].stream));
  float longest = 0, milliseconds;
  for (int g = 0; g < gpus; g++) {
    MUST(cudaEventSynchronize(gpu[g].stop));
    MUST(cudaEventElapsedTime(&milliseconds, gpu[g].start, gpu[g].stop));
    if (milliseconds > longest) longest = milliseconds;
  }
  return longest / 1e3;
}

int main(int argc, char** argv) {
  MUST(argc != 3 || (gpus = atoi(argv[2])) > kMaxGPUs);
  count = atol(argv[1]) / sizeof(float);
  float* values = malloc(count * sizeof(float));
  for (size_t i = 0; i < count; i++) values[i] = 0.25f + (float)rand() / RAND_MAX;
  for (int g = 0; g < gpus; g++) {
    MUST(cudaSetDevice(g));
    MUST(cudaMalloc((void**)&gpu[g].input, count * sizeof(float)));
    MUST(cudaMalloc((void**)&gpu[g].output, count * sizeof(float)));
    MUST(cudaMemcpy(gpu[g].input, values, count * sizeof(float), cudaMemcpyHostToDevice));
    MUST(cudaStreamCreateWithFlags(&gpu[g].stream, cudaStreamNonBlocking));
    MUST(cudaEventCreate(&gpu[g].start));
    MUST(cudaEventCreate(&gpu[g].stop));
  }
  int version;
  MUST(ncclCommInitAll(communicators, gpus, NULL));
  MUST(ncclGetVersion(&version));
  printf("\"NCCL %d.%d.%d from C\"\n", version / 10000, version / 100 % 100, version % 100);
  for (double length; (length = next_length()) > 0;) printf("[%g]\n", block(sample, length));
}
