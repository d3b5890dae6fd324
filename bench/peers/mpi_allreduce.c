// Times MPI_Allreduce of so many bytes of floats, out of place: mpirun -np 2 mpi_allreduce BYTES
#include <mpi.h>
#include <string.h>
#include <unistd.h>

#include "driver.h"
#include "huge_pages.h"

static float *input, *output;
static int count;

static double sample(int calls) {
  const double start = MPI_Wtime();
  for (int i = 0; i < calls; i++) MPI_Allreduce(input, output, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  double seconds = MPI_Wtime() - start;
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

// await_turn sleeps, where MPI's own waits would spin through the other side's turn.
static double await_turn(int rank, int ranks) {
  double length = rank == 0 ? next_length() : 0;
  for (int peer = 1; rank == 0 && peer < ranks; peer++) MPI_Send(&length, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD);
  if (rank == 0) return length;
  for (int arrived = 0; !arrived; usleep(20000)) MPI_Iprobe(0, 0, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
  MPI_Recv(&length, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return length;
}

int main(int argc, char** argv) {
  int rank, ranks, unused;
  char library[MPI_MAX_LIBRARY_VERSION_STRING];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Get_library_version(library, &unused);
  if (rank == 0) printf("\"%s\"\n", strtok(library, ",\n"));

  count = atol(argv[1]) / sizeof(float);
  const size_t bytes = count * sizeof(float);
  input = allocate(4096, bytes), output = allocate(4096, bytes);
  for (int i = 0; i < count; i++) input[i] = i % 1000 + rank;
  for (double length; (length = await_turn(rank, ranks)) > 0;) {
    memset(output, 0xff, bytes);
    const double seconds = block(sample, length);
    for (int i = 0; i < count; i++) {
      if (output[i] != i % 1000 * ranks + ranks * (ranks - 1) / 2) MPI_Abort(MPI_COMM_WORLD, 1);
    }
    if (rank == 0) printf("[%g]\n", seconds);
  }
  return MPI_Finalize();
}
