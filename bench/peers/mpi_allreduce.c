// Times an out-of-place MPI_Allreduce of BYTES bytes of floats: mpirun -np 2 mpi_allreduce BYTES
#include <mpi.h>
#include <string.h>
#include <unistd.h>

#include "driver.h"
#include "huge_pages.h"

static float *input, *output;
static int count;

static double sample(int calls) {
  const double start = MPI_Wtime();
  for (int i = 0; i < calls; i++) {
    MPI_Allreduce(input, output, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  }
  double seconds = MPI_Wtime() - start;
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

// receive_duration passes the next request from rank 0 to all ranks. They sleep while they wait, because MPI's own
// waits would spin while Ridgeline is being measured.
static double receive_duration(int rank, int ranks) {
  double duration = 0;
  if (rank == 0) {
    duration = read_duration();
    for (int peer = 1; peer < ranks; peer++) {
      MPI_Send(&duration, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD);
    }
    return duration;
  }
  int arrived = 0;
  while (!arrived) {
    MPI_Iprobe(0, 0, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
    usleep(20000);
  }
  MPI_Recv(&duration, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return duration;
}

int main(int argc, char** argv) {
  int rank, ranks, unused;
  char library[MPI_MAX_LIBRARY_VERSION_STRING];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Get_library_version(library, &unused);
  if (rank == 0) {
    printf("\"%s\"\n", strtok(library, ",\n"));
  }

  count = atol(argv[1]) / sizeof(float);
  const size_t bytes = count * sizeof(float);
  input = allocate(4096, bytes);
  output = allocate(4096, bytes);
  for (int i = 0; i < count; i++) {
    input[i] = i % 1000 + rank;
  }
  while (1) {
    const double duration = receive_duration(rank, ranks);
    if (duration <= 0) {
      break;
    }
    memset(output, 0xff, bytes);
    const double seconds = median_call_seconds(sample, duration);
    for (int i = 0; i < count; i++) {
      const int expected = i % 1000 * ranks + ranks * (ranks - 1) / 2;
      if (output[i] != expected) {
        MPI_Abort(MPI_COMM_WORLD, 1);
      }
    }
    if (rank == 0) {
      printf("[%g]\n", seconds);
    }
  }
  return MPI_Finalize();
}
