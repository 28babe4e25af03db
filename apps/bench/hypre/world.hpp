// The processes that hypre runs on: MPI's, or this one alone where hypre was built without it.
#pragma once

#include <HYPRE_utilities.h>

#include <chrono>

struct World {
  MPI_Comm communicator{};
  int rank = 0;
  int ranks = 1;

  static double own_clock() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
  }

#ifdef HYPRE_SEQUENTIAL
  static double now() { return own_clock(); }
  static void leave(int /*status*/) {}
#else
  World() : communicator(MPI_COMM_WORLD) {
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(communicator, &rank);
    MPI_Comm_size(communicator, &ranks);
  }

  /// The same on every rank, once all have asked.
  [[nodiscard]] double now() const {
    MPI_Barrier(communicator);
    double seconds = own_clock();
    MPI_Bcast(&seconds, 1, MPI_DOUBLE, 0, communicator);
    return seconds;
  }

  void leave(int status) const {
    if (status != 0) MPI_Abort(communicator, status);
    MPI_Finalize();
  }
#endif
};
